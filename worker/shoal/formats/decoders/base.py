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
from shoal.formats.batch import Batch, Rejects, screen, without_rejects, wrong_dimensions
from shoal.formats.paths import lookup
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape
from shoal.formats.times import event_time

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
        rejects: Rejects = {}
        read = _fields_reader(shape) if shape.fields else _array_reader(shape)
        needs_documents = bool(self.settings.extras)
        for position in [] if all(rows) else [at for at, row in enumerate(rows) if row is None]:
            try:
                document = self.parse(values[position])
                rows[position] = read(document)
            except BadRecordError as error:
                rejects[position] = error.detached()
                rows[position] = b""
            else:
                documents[position] = document if needs_documents else None

        sources = np.arange(len(rows))
        sources = np.delete(sources, list(rejects)) if rejects else sources
        vectors = _joined(rows, len(sources), shape.dimensions)
        batch = Batch(vectors, sources, rejects, kept=lambda at: self._kept(documents[at]))
        if path := self.settings.time:
            batch = with_times(batch, [lookup(documents[at], path) for at in sources.tolist()])
        return screen(batch, shape)

    def _kept(self, document: Any) -> dict[str, Any]:
        return {path: lookup(document, path) for path in self.settings.keep}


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


def with_times(batch: Batch, values: Sequence[object]) -> Batch:
    """Read one event time for each row, and reject the records whose time is unreadable."""
    times = []
    for source, value in zip(batch.sources.tolist(), values, strict=True):
        try:
            times.append(event_time(value))
        except BadRecordError as error:
            batch.rejects.setdefault(source, error.detached())
            times.append(math.nan)
    batch.times = np.array(times, np.float64)
    return without_rejects(batch)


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
