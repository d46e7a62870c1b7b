"""What every decoder does, and the way from a document to a vector that most of them share."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.formats.batch import Batch, Rejects, finish, wrong_dimensions
from shoal.formats.paths import EACH, lookup, lookup_each
from shoal.formats.records import BadRecordError
from shoal.formats.selection import is_selected
from shoal.formats.shape import Shape, columns_of_kind
from shoal.formats.values import reading, unpacked

_NUMBERS = list[float]


class Decoder(ABC):
    """Values are never None: tombstones do not get this far.

    A row is the bytes of a record's float64 or float32 numbers.
    """

    def __init__(self, settings: InputSettings) -> None:
        self.settings = settings

    def prepare(self, values: Sequence[bytes | None]) -> None:  # noqa: B027
        """Fetch whatever it takes to read these values, so that reading cannot fail halfway."""

    @abstractmethod
    def parse(self, value: bytes) -> Any:
        """One value as a document. Raises `BadRecordError`."""

    def count_vectors(self, value: bytes) -> int:
        """How much a value that parses adds to a sample."""
        return 1

    def confirm_format(self, values: Sequence[bytes]) -> bool:
        """False if only more values can tell. Raises `BadRecordError` if they are in another."""
        return True

    def shortcut(
        self, values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
    ) -> list[Any]:
        """Each value's row, or None where it must be parsed in full.

        For each row, `documents` gets one that holds at least the values at the `extras` paths.
        It may be a tuple that ends in those values.
        """
        return [None] * len(values)

    def decode(self, values: Sequence[bytes], shape: Shape) -> Batch:
        settings, fields = self.settings, shape.fields
        categories = columns_of_kind("category", shape, settings) if fields else []
        extras = tuple(dict.fromkeys([*settings.extras, *(fields[at] for at in categories)]))
        # Text in a column would keep every record from the shortcuts.
        others = {*categories, *columns_of_kind("ignore", shape, settings)}
        columns = [at for at in range(len(fields)) if at not in others] if others else []
        numeric = (
            Shape(len(columns), fields=tuple(fields[at] for at in columns)) if columns else shape
        )

        documents: list[Any] = [None] * len(values)
        rows = self.shortcut(values, numeric, extras, documents)
        batch = self._complete(values, numeric, rows, documents if extras else None)
        if columns:
            numbers, batch.vectors = batch.vectors, np.zeros((len(batch.sources), len(fields)))
            batch.vectors[:, columns] = numbers
        return finish(batch, shape, settings, lambda path: _Column(documents, path, extras))

    def _complete(
        self, values: Sequence[bytes], shape: Shape, rows: list[Any], documents: list[Any] | None
    ) -> Batch:
        """Read the records that the shortcut has left, and join all rows."""
        settings, rejects, skipped = self.settings, Rejects(), 0
        read = _fields_reader(shape, settings) if shape.fields else _array_reader(shape)
        counts = np.ones(len(rows), np.intp)
        for position in [] if all(rows) else [at for at, row in enumerate(rows) if row is None]:
            rows[position] = b""
            try:
                document = self.parse(values[position])
                if settings.where and not is_selected(document, settings):
                    skipped += 1
                else:
                    rows[position] = read(document)
                    if documents is not None:
                        documents[position] = document
            except BadRecordError as error:
                rejects[position] = error.detached()
            counts[position] = len(rows[position]) // (8 * shape.dimensions)
        sources = np.arange(len(rows)).repeat(counts)
        vectors = _joined(rows, len(sources), shape.dimensions)
        return Batch(vectors, sources, rejects, skipped=skipped)


class _Column:
    """The value at a path in each document, looked up only when it is asked for."""

    def __init__(self, documents: list[Any], path: str, extras: tuple[str, ...]) -> None:
        self._documents, self._path = documents, path
        self._place = extras.index(path) - len(extras)

    def __getitem__(self, position: int) -> Any:
        return self._value(self._documents[position])

    def __iter__(self) -> Iterator[Any]:
        are_tuples = set(map(type, self._documents)) == {tuple}
        return map(itemgetter(self._place) if are_tuples else self._value, self._documents)

    def _value(self, document: Any) -> Any:
        return document[self._place] if type(document) is tuple else lookup(document, self._path)


def _joined(rows: list[Any], count: int, dimensions: int) -> NDArray[np.floating[Any]]:
    """Only a shortcut gives float32, and then one vector."""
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

    def read(array: Any) -> bytes:
        if isinstance(array, str | bytes):
            inner = unpacked(array, shape.dimensions)
            array = unpacked(array) if inner is array else inner
        if not isinstance(array, list):
            raise BadRecordError("no_vector", f"the record does not hold {shape}")
        if len(array) != shape.dimensions:
            raise wrong_dimensions(len(array), shape)
        try:
            return pack(*msgspec.convert(array, _NUMBERS, strict=False))
        except msgspec.ValidationError as error:
            raise BadRecordError("not_a_number", str(error)) from None

    if EACH in shape.vector:
        return lambda document: b"".join(map(read, lookup_each(document, shape.vector)))
    return lambda document: read(lookup(document, shape.vector) if shape.vector else document)


def _fields_reader(shape: Shape, settings: InputSettings) -> Callable[[Any], bytes]:
    pack = struct.Struct(f"{shape.dimensions}d").pack
    pick = itemgetter(*shape.fields)
    # Where nobody asked for a boolean, `false` in place of a number means that a sensor failed.
    flags = {*(settings.fields or []), *settings.features}

    def read(document: Any) -> bytes:
        try:
            if len(shape.fields) > 1:
                return pack(*msgspec.convert(pick(document), _NUMBERS))
        except (KeyError, TypeError, msgspec.ValidationError):
            pass
        opened: dict[int, Any] = {}
        cells = ((path, lookup(document, path, opened)) for path in shape.fields)
        return pack(*[v if type(v) is bool and path in flags else reading(v) for path, v in cells])

    return read
