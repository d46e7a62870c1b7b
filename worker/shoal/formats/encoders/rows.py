"""Rows keep all their columns where the format allows, so the worker sees what the file holds."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from shoal.config import Settings
from shoal.errors import InputError
from shoal.formats.batch import Batch
from shoal.formats.encoders.registered import Kind, WritableRegistry, registered_encoder
from shoal.formats.files import Block, Rows, VectorFile
from shoal.formats.files.json_lines import JsonBlock
from shoal.formats.paths import lookup, nest
from shoal.formats.records import BadRecordError

_to_json = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode
_GAP = BadRecordError("missing_fields", "a reading is missing, which an array cannot express")


class RowEncoder:
    """If the file lacks the configured `vector` or `fields`, its vectors get those names."""

    def __init__(
        self, rows: Rows, settings: Settings, registry: WritableRegistry | None, pack: int = 1
    ) -> None:
        self._input, self._pack = settings.input, pack
        self._vector, self._fields = self._input.vector, self._input.fields
        try:
            self.file = VectorFile(rows, self._input)
            self._renames = False
        except InputError as error:
            self.file = self._open_without_names(rows, error)
            self._renames = True
        if registry and not (self.file.shape.vector or self.file.shape.fields or self._renames):
            self._vector, self._renames = "vector", True  # a schema needs a name for the array
        self._encode = _to_json
        if registry:
            subject = f"{settings.input_topic}-value"
            self._encode = registered_encoder(registry, subject, self._input.format, self._kinds())

    def records(self, block: Block, batch: Batch) -> Iterator[tuple[int, bytes]]:
        """Each value, and its first row's position. A row that does not fit joins the rejects."""
        positions = batch.sources.tolist()
        if self._input.format in ("float32", "float64"):
            yield from self._raw_records(batch)
        elif isinstance(block, JsonBlock) and self._encode is _to_json and not self._renames:
            yield from ((position, block.values[position]) for position in positions)
        else:
            for position, document in zip(positions, self._documents(block, batch), strict=True):
                try:
                    if position not in batch.rejects:
                        yield position, self._encode(document)
                except BadRecordError as error:
                    batch.rejects[position] = error

    def _open_without_names(self, rows: Rows, error: InputError) -> VectorFile:
        try:
            file = VectorFile(rows, self._input.model_copy(update={"vector": None, "fields": None}))
        except InputError:
            raise error from None
        is_unnamed = not file.shape.fields or file.shape.fields[0].startswith("column_")
        if self._vector or (is_unnamed and len(self._fields or []) == file.shape.dimensions):
            return file
        raise error

    def _documents(self, block: Block, batch: Batch) -> list[Any]:
        documents = block.documents(shape=self.file.shape)
        documents = [documents[position] for position in batch.sources.tolist()]
        if not self._renames:
            return documents
        for position in batch.sources[np.ma.getmaskarray(batch.vectors).any(axis=1)].tolist():
            if self._vector:
                batch.rejects[position] = _GAP
        return [
            nest(
                {path: lookup(document, path) for path in self._input.extras} | self._named(vector)
            )
            for document, vector in zip(documents, batch.vectors.tolist(), strict=True)
        ]

    def _named(self, vector: list[Any]) -> dict[str, Any]:
        if self._vector:
            return {self._vector: vector}
        return dict(zip(self._fields or [], vector, strict=True))

    def _raw_records(self, batch: Batch) -> Iterator[tuple[int, bytes]]:
        with np.errstate(over="ignore"):
            dtype = np.dtype(self._input.format).newbyteorder("<")
            vectors = np.ma.filled(batch.vectors, np.nan).astype(dtype)
        fits = np.isfinite(vectors).all(axis=1)
        for row in np.flatnonzero(~fits).tolist():
            too_large = BadRecordError("out_of_range", f"a value is too large for {dtype.name}")
            batch.rejects[int(batch.sources[row])] = (
                _GAP if np.isnan(vectors[row]).any() else too_large
            )
        vectors, positions = vectors[fits], batch.sources[fits].tolist()
        for row in range(0, len(vectors), self._pack):
            yield positions[row], vectors[row : row + self._pack].tobytes()

    def _kinds(self) -> dict[str, Kind]:
        """What a new schema holds: the vector, the event time and the kept fields."""
        kinds: dict[str, Kind] = {}
        for path in self._input.extras:
            types = {type(lookup(document, path)) for document in self.file.sample} - {type(None)}
            is_number = bool(types) and types <= {int, float}
            kinds[path] = "long" if types == {int} else "double" if is_number else "string"
        shape = self.file.shape
        if vector := self._vector if self._renames else shape.vector:
            return kinds | {vector: "array"}
        return kinds | dict.fromkeys(self._fields or shape.fields, "double")
