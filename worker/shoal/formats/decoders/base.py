"""What every decoder does, and the way from a document to a vector that most of them share."""

import math
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.formats.batch import Batch, Rejects, finish, wrong_dimensions
from shoal.formats.paths import lookup
from shoal.formats.records import BadRecordError
from shoal.formats.selection import is_selected
from shoal.formats.shape import Shape

_NUMBERS = list[float]


class Decoder(ABC):
    """Values are never None: tombstones do not get this far."""

    def __init__(self, settings: InputSettings) -> None:
        self.settings = settings

    def prepare(self, values: Sequence[bytes | None]) -> None:  # noqa: B027
        """Fetch whatever it takes to read these values, so that reading cannot fail halfway."""

    @abstractmethod
    def parse(self, value: bytes) -> Any:
        """One value as a document. Raises `BadRecordError`."""

    def decode(self, values: Sequence[bytes], shape: Shape) -> Batch:
        return self.complete(values, shape, [None] * len(values), [None] * len(values))

    def complete(
        self, values: Sequence[bytes], shape: Shape, rows: list[Any], documents: list[Any]
    ) -> Batch:
        """Read the records whose row a shortcut has left None, and make a batch of them all."""
        settings, rejects, skipped = self.settings, Rejects(), []
        read = _fields_reader(shape) if shape.fields else _array_reader(shape)
        needs_documents = bool(settings.extras or settings.features)
        for position in [] if all(rows) else [at for at, row in enumerate(rows) if row is None]:
            rows[position] = b""
            try:
                document = self.parse(values[position])
                if settings.where and not is_selected(document, settings):
                    skipped.append(position)
                    continue
                rows[position] = read(document)
            except BadRecordError as error:
                rejects[position] = error.detached()
            else:
                documents[position] = document if needs_documents else None

        sources = np.arange(len(rows))
        sources = np.delete(sources, [*rejects, *skipped]) if rejects or skipped else sources
        batch = Batch(_joined(rows, len(sources), shape.dimensions), sources, rejects)
        batch.skipped = len(skipped)
        return finish(batch, shape, settings, lambda path: _Column(documents, path))


class _Column:
    """The value at a path in each document, looked up only when it is asked for."""

    def __init__(self, documents: list[Any], path: str) -> None:
        self._documents, self._path = documents, path

    def __getitem__(self, position: int) -> Any:
        return lookup(self._documents[position], self._path)


def _joined(rows: list[Any], count: int, dimensions: int) -> NDArray[np.floating[Any]]:
    """A row is the bytes of float64 or of float32 numbers, or empty for a rejected record."""
    data, narrow = bytearray().join(rows), 4 * dimensions
    if len(data) == count * narrow:
        return np.frombuffer(data, "<f4").reshape(-1, dimensions)
    if len(data) != 2 * count * narrow:
        data = bytearray().join([_widened(row) if len(row) == narrow else row for row in rows])
    return np.frombuffer(data, "<f8").reshape(-1, dimensions)


def _widened(row: bytes) -> bytes:
    return np.frombuffer(row, "<f4").astype("<f8").tobytes()


def _array_reader(shape: Shape) -> Callable[[Any], bytes]:
    pack = struct.Struct(f"{shape.dimensions}d").pack

    def read(document: Any) -> bytes:
        array = lookup(document, shape.vector) if shape.vector else document
        if not isinstance(array, list):
            raise BadRecordError("no_vector", f"the record does not hold {shape}")
        if len(array) != shape.dimensions:
            raise wrong_dimensions(len(array), shape)
        try:
            return pack(*msgspec.convert(array, _NUMBERS))
        except msgspec.ValidationError as error:
            raise BadRecordError("not_a_number", str(error)) from None

    return read


def _fields_reader(shape: Shape) -> Callable[[Any], bytes]:
    pack = struct.Struct(f"{shape.dimensions}d").pack
    pick = itemgetter(*shape.fields)

    def read(document: Any) -> bytes:
        try:
            return pack(*msgspec.convert(pick(document), _NUMBERS))
        except (KeyError, TypeError, msgspec.ValidationError):
            return pack(*[_reading(lookup(document, path), path) for path in shape.fields])

    return read


def _reading(value: object, path: str) -> float:
    if type(value) is float:
        return value
    try:
        return math.nan if value is None else msgspec.convert(value, float)
    except msgspec.ValidationError as error:
        raise BadRecordError("not_a_number", f"{error} - at {path!r}") from None
