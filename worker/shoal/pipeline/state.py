"""A pipeline's state as bytes: the model, its examples, the rest, and the first two's lengths.

What is large and mostly unchanged comes first, so that it keeps its place in the checkpoint.
"""

import struct
from typing import NamedTuple

import msgspec

from shoal.clustering.results import Example
from shoal.config import InputSettings
from shoal.errors import StateError
from shoal.formats.shape import Shape, contradicting_key
from shoal.pipeline.examples import examples_from_bytes, examples_to_bytes
from shoal.pipeline.sample import Sample

_LENGTHS = struct.Struct("<QQ")


class Progress(msgspec.Struct, frozen=True):
    """`sample` is None once the shape is final."""

    format: str
    next_offset: int
    time: float | None
    shape: Shape | None
    sample: Sample | None

    def __post_init__(self) -> None:
        if self.shape is None and self.sample is None:
            raise ValueError("there is neither a shape nor a sample")
        if self.sample and any(record.payload is None for record in self.sample.records):
            raise ValueError("the sample holds a tombstone")

    def conflict_with(self, settings: InputSettings) -> str | None:
        """The setting, if any, that asks for other vectors, and why it cannot be had."""
        if self.format != settings.format:
            return f"input.format: the state was built from {self.format} records"
        if self.shape and (key := contradicting_key(self.shape, settings)):
            return f"{key}: the state was built from {self.shape}"
        return None


class State(NamedTuple):
    model: bytes
    examples: dict[int, Example]
    progress: Progress

    def to_bytes(self) -> bytes:
        examples = examples_to_bytes(self.examples)
        lengths = _LENGTHS.pack(len(self.model), len(examples))
        return b"".join([self.model, examples, msgspec.msgpack.encode(self.progress), lengths])

    @classmethod
    def from_bytes(cls, data: bytes) -> "State":
        try:
            model_end, examples_size = _LENGTHS.unpack(data[-_LENGTHS.size :])
            examples_end = model_end + examples_size
            return cls(
                data[:model_end],
                examples_from_bytes(data[model_end:examples_end]),
                msgspec.msgpack.decode(data[examples_end : -_LENGTHS.size], type=Progress),
            )
        except (struct.error, ValueError, RecursionError) as error:
            raise StateError(f"the state is corrupt: {error}") from None
