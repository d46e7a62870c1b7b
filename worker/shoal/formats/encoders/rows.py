"""Rows keep all their columns where the format allows, so the worker sees what the file holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.config import Settings
from shoal.errors import InputError
from shoal.formats.batch import Batch
from shoal.formats.encoders.registered import WritableRegistry
from shoal.formats.encoders.with_schema import SchemaEncoder, to_json
from shoal.formats.files import Block, Rows, VectorFile
from shoal.formats.paths import lookup, nest
from shoal.formats.records import MAX_RECORD_BYTES, BadRecordError
from shoal.formats.shape import Shape

_GAP = BadRecordError("missing_fields", "a reading is missing, which an array cannot express")


class RowEncoder:
    """If the file lacks the configured `vector` or `fields`, its vectors get those names."""

    def __init__(
        self, rows: Rows, settings: Settings, registry: WritableRegistry | None, pack: int = 1
    ) -> None:
        self._input, self._pack = settings.input, pack
        self._is_raw = self._input.format in ("float32", "float64")
        try:
            self.file = VectorFile(rows, self._input)
            self._shape = self.file.shape
        except InputError as error:
            self.file = self._open_without_names(rows, error)
            vector, fields = self._input.vector or "", tuple(self._input.fields or ())
            self._shape = Shape(self.file.shape.dimensions, vector, fields)
        if registry and not (self._shape.vector or self._shape.fields):
            self._shape = Shape(self._shape.dimensions, "vector")  # A schema needs a name for it.
        self._renames = self._shape != self.file.shape
        self._schema = registry and SchemaEncoder(self.file, self._shape, settings, registry)

    def records(self, block: Block, batch: Batch) -> list[tuple[int, bytes]]:
        """Each value with its first row's position, in the file's order.

        A row that the format cannot express joins `batch.rejects`. Those rows are included too,
        where they can be written so that the worker makes dead letters of them.
        """
        good = self._raw_records(batch) if self._is_raw else self._documents(block, batch)
        return sorted([*good, *self._bad_records(block, batch)])

    def _open_without_names(self, rows: Rows, error: InputError) -> VectorFile:
        try:
            file = VectorFile(rows, self._input.model_copy(update={"vector": None, "fields": None}))
        except InputError:
            raise error from None
        is_unnamed = not file.shape.fields or file.shape.fields[0].startswith("column_")
        has_width = len(self._input.fields or []) == file.shape.dimensions
        if self._input.vector or (is_unnamed and has_width):
            return file
        raise error

    def _documents(self, block: Block, batch: Batch) -> Iterator[tuple[int, bytes]]:
        if not self._renames:  # A row with several vectors is still one record.
            batch = batch.select(np.unique(batch.sources, return_index=True)[1])
        positions = batch.sources.tolist()
        is_unchanged = not (self._schema or self._renames)
        texts = [block.text(position) for position in positions] if is_unchanged else [None]
        if all(texts):
            yield from zip(positions, filter(None, texts), strict=True)
            return
        documents = block.documents(positions, self.file.settings, self.file.shape)
        if is_unchanged:
            yield from zip(positions, map(to_json, documents), strict=True)
            return
        vectors = _numbers(batch) if self._renames or not self._shape.fields else batch.vectors
        for position, document, vector in zip(positions, documents, vectors.tolist(), strict=True):
            try:
                yield position, self._encode(document, vector)
            except BadRecordError as error:
                batch.rejects[position] = error

    def _encode(self, document: Any, vector: list[float | None]) -> bytes:
        if self._shape.fields:
            readings: dict[str, Any] = dict(zip(self._shape.fields, vector, strict=True))
        elif None in vector:
            raise _GAP.detached()
        else:
            readings = {self._shape.vector: vector}
        if self._renames:
            document = {path: lookup(document, path) for path in self._input.extras} | readings
        return self._schema.encode(document, readings) if self._schema else to_json(nest(document))

    def _raw_records(self, batch: Batch) -> Iterator[tuple[int, bytes]]:
        with np.errstate(over="ignore"):
            dtype = np.dtype(self._input.format).newbyteorder("<")
            vectors = np.ma.filled(_numbers(batch), np.nan).astype(dtype)
        fits = np.isfinite(vectors).all(axis=1)
        for row in np.flatnonzero(~fits).tolist():
            too_large = BadRecordError("out_of_range", f"a value is too large for {dtype.name}")
            batch.rejects[int(batch.sources[row])] = (
                _GAP if np.isnan(vectors[row]).any() else too_large
            )
        vectors, positions = vectors[fits], batch.sources[fits].tolist()
        for row in range(0, len(vectors), self._pack):
            yield positions[row], vectors[row : row + self._pack].tobytes()

    def _bad_records(self, block: Block, batch: Batch) -> Iterator[tuple[int, bytes]]:
        if not (positions := sorted(batch.rejects)):
            return
        documents = block.documents(positions, self.file.settings, self.file.shape)
        for position, document in zip(positions, documents, strict=True):
            is_parsed = not isinstance(document, BadRecordError)
            value = block.text(position) or (to_json(document) if is_parsed else None)
            if self._schema:
                # A value outside the schema would stop the topic's other consumers.
                value = self._schema.encode_bad(document) if is_parsed else None
            elif value and self._is_raw and len(value) % 4 == 0:
                value += b"\n"  # At this length the text would pass for numbers.
            if value and len(value) <= MAX_RECORD_BYTES:
                yield position, value


def _numbers(batch: Batch) -> NDArray[Any]:
    """The vectors with the codes of categories back in their columns."""
    if not batch.categories:
        return batch.vectors
    vectors = np.ma.filled(batch.vectors, np.nan).astype(np.float64)
    for column, values in batch.categories.items():
        try:
            vectors[:, column] = values.astype(np.float64)
        except ValueError:
            raise InputError("a category that is text cannot be sent in an array") from None
    return np.ma.masked_invalid(vectors)
