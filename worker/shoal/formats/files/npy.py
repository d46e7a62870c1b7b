"""NumPy's `.npy`: each row of a 2-D array is a vector, and each value of a 1-D one."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.errors import InputError
from shoal.formats.batch import Batch, screen
from shoal.formats.files.block import Block, Rows
from shoal.formats.shape import Shape

_BLOCK_NUMBERS = 1 << 18


class ArrayBlock(Block):
    def __init__(self, first_offset: int, vectors: NDArray[Any]) -> None:
        super().__init__(first_offset, len(vectors))
        self._vectors = vectors

    def documents(self, limit: int | None = None, shape: Shape | None = None) -> list[Any]:
        return list(self._vectors[:limit].tolist())

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        if shape != Shape(self._vectors.shape[1]) or settings.extras:
            return super().decode(shape, settings)
        return screen(Batch(self._vectors, np.arange(len(self))), shape)


def npy_rows(path: Path) -> Rows:
    count, width = _mapped(path).shape
    step = max(1, _BLOCK_NUMBERS // max(width, 1))

    def blocks() -> Iterator[tuple[Block, float]]:
        for start in range(0, count, step):
            # Mapping anew lets go of the pages read so far.
            vectors = np.array(_mapped(path)[start : start + step], np.float64, order="C")
            yield ArrayBlock(start, vectors), (start + len(vectors)) / count

    return Rows(blocks)


def _mapped(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"is not a whole .npy file of numbers: {error}") from None
    if array.dtype.kind not in "fiub" or array.ndim not in (1, 2):
        raise InputError(
            f"holds {array.dtype} in the shape {array.shape}, not a 2-D array of real numbers"
        )
    return array if array.ndim == 2 else array[:, None]
