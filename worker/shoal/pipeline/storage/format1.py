"""Reads checkpoint format 1, from shoal 0.1 and 0.2, into the types of format 2.

The structs here describe bytes that users have stored, so they never change.
"""

import struct
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from shoal.clustering.results import Example
from shoal.formats.records import StoredRecord
from shoal.formats.shape import Shape
from shoal.pipeline.sample import Sample
from shoal.pipeline.storage.schema import MergeState, Progress, State, encode_examples

_LENGTHS = struct.Struct("<QQ")


class _Example(Struct):
    offset: int
    key: str | None
    fields: dict[str, Any]
    partition: int | UnsetType = UNSET

    def convert(self) -> Example:
        return Example(self.offset, self.key, self.fields, self.partition)


class _Shape(Struct):
    dimensions: Annotated[int, msgspec.Meta(ge=1, le=16_384)]
    vector: str
    fields: tuple[str, ...]

    def convert(self) -> Shape:
        return Shape(self.dimensions, self.vector, self.fields)


class _Record(Struct, array_like=True):
    offset: int
    value: bytes | None
    key: bytes | None
    milliseconds: Annotated[int, msgspec.Meta(le=2**63 - 1)]
    headers: list[tuple[str, bytes | None]] | None

    def convert(self) -> StoredRecord:
        return StoredRecord(self.offset, self.value, self.key, self.milliseconds, self.headers)


class _Sample(Struct):
    records: list[_Record]
    votes: int
    size: int
    released: int
    rejected: list[int]

    def convert(self) -> Sample:
        records = [record.convert() for record in self.records]
        return Sample(records, self.votes, self.size, self.released, self.rejected)


class _Progress(Struct):
    format: str
    next_offset: int
    time: float | None
    shape: _Shape | None
    sample: _Sample | None

    def convert(self) -> Progress:
        shape = self.shape.convert() if self.shape else None
        sample = self.sample.convert() if self.sample else None
        return Progress(self.format, self.next_offset, self.time, shape, sample)


class _Pulse(Struct):
    vectors: int
    age: float
    overtaken: float | None
    missed: float


class _Merge(Struct):
    model: bytes
    shape: _Shape | None
    members: dict[int, dict[int, int]]
    pulses: dict[int, _Pulse]
    examples: dict[int, list[_Example]]


def read_state(data: bytes) -> State:
    """It holds the model, lines of JSON examples, the progress, and the first two's lengths."""
    model_end, examples_size = _LENGTHS.unpack(data[-_LENGTHS.size :])
    examples_end = model_end + examples_size
    lines = msgspec.json.Decoder(dict[int, _Example]).decode_lines(data[model_end:examples_end])
    examples = [(row, example.convert()) for line in lines for row, example in line.items()]
    progress = msgspec.msgpack.decode(data[examples_end : -_LENGTHS.size], type=_Progress)
    return State(data[:model_end], encode_examples(examples), progress.convert())


def read_merge_state(data: bytes) -> MergeState:
    saved = msgspec.msgpack.decode(data, type=_Merge)
    return MergeState(
        saved.model,
        saved.shape.convert() if saved.shape else None,
        saved.members,
        {p: (e.vectors, e.age, e.overtaken, e.missed) for p, e in saved.pulses.items()},
        encode_examples((id, e.convert()) for id, some in saved.examples.items() for e in some),
    )
