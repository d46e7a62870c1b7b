"""NumPy's `.npy`: each row of a 2-D array is a vector, and each value of a 1-D one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.config import InputSettings
from shoal.errors import InputError
from shoal.formats.batch import Batch, finish
from shoal.formats.files.block import Block, Rows
from shoal.formats.shape import Shape

_BLOCK_NUMBERS = 1 << 18


class ArrayBlock(Block):
    def __init__(self, first_offset: int, vectors: NDArray[Any]) -> None:
        super().__init__(first_offset, len(vectors))
        self._vectors = vectors

    def size(self, position: int) -> int:
        return self._vectors.nbytes // len(self)

    def documents(
        self, positions: Sequence[int], settings: InputSettings, shape: Shape | None = None
    ) -> list[Any]:
        return list(self._vectors[list(positions)].tolist())

    def values_at(self, path: str) -> list[Any]:
        if path.isdecimal() and int(path[:18]) < self._vectors.shape[1]:
            return list(self._vectors[:, int(path[:18])].tolist())
        return [None] * len(self)

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        if shape != Shape(self._vectors.shape[1]) or settings.extras:
            return super().decode(shape, settings)
        return finish(Batch(self._vectors, np.arange(len(self))), shape, settings, lambda _: ())


def npy_rows(path: Path) -> Rows:
    count, width = _mapped(path).shape
    if width > MAX_DIMENSIONS:
        raise InputError(f"has {width} columns; a vector has at most {MAX_DIMENSIONS} numbers")
    step = max(1, _BLOCK_NUMBERS // max(width, 1))

    def blocks() -> Iterator[tuple[Block, float]]:
        for start in range(0, count, step):
            # A new mapping releases the pages that were read so far.
            vectors = np.array(_mapped(path)[start : start + step], np.float64, order="C")
            yield ArrayBlock(start, vectors), (start + len(vectors)) / count

    return Rows(blocks)


def _mapped(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # NumPy evaluates the header, which can fail in many ways.
        raise InputError(f"is not a whole .npy file of numbers: {error}") from None
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
        raise InputError(
            f"holds {array.dtype} in the shape {array.shape}, not a 2-D array of real numbers"
        )
    return array if array.ndim == 2 else array[:, None]
