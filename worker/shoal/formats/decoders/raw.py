"""Little-endian float32 or float64 numbers with nothing around them."""

from collections.abc import Sequence

import msgspec
import numpy as np

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.config import InputSettings
from shoal.formats.batch import Batch, Rejects, finish
from shoal.formats.decoders.base import Decoder
from shoal.formats.decoders.layout import wrong_layout
from shoal.formats.records import MAX_RECORD_BYTES, BadRecordError, check_size
from shoal.formats.shape import Shape


class RawDecoder(Decoder):
    """With `input.dimensions` set, a record may pack any whole number of vectors."""

    def __init__(self, settings: InputSettings) -> None:
        super().__init__(settings)
        self._dtype = np.dtype(settings.format).newbyteorder("<")

    def parse(self, value: bytes) -> list[float]:
        """Of a packed record, the first vector."""
        count = self._count_numbers(value)
        if self.settings.dimensions:
            self._check(value, Shape(count := self.settings.dimensions))
        elif count > MAX_DIMENSIONS:
            detail = f"over {MAX_DIMENSIONS} numbers; packed records need input.dimensions"
            raise BadRecordError("too_large", detail)
        numbers: list[float] = np.frombuffer(value, self._dtype, count).tolist()
        return numbers

    def count_vectors(self, value: bytes) -> int:
        dimensions = self.settings.dimensions
        return len(value) // (dimensions * self._dtype.itemsize) if dimensions else 1

    def confirm_format(self, values: Sequence[bytes]) -> bool:
        wrong = wrong_layout(b"".join(values), self._dtype)
        if wrong and wrong.is_certain:
            raise BadRecordError("malformed", wrong.detail)
        return not wrong

    def decode(self, values: Sequence[bytes], shape: Shape) -> Batch:
        data = bytearray().join(values)
        sizes = np.fromiter(map(len, values), np.intp, len(values))
        counts, spare = np.divmod(sizes, shape.dimensions * self._dtype.itemsize)
        doubtful = (spare != 0) | (counts == 0) | (sizes > MAX_RECORD_BYTES)
        if self.settings.dimensions is None:
            doubtful |= counts > 1
        if data:
            ends, codes = sizes.cumsum(), np.frombuffer(data, np.uint8)
            first, last = codes.take(ends - sizes, mode="clip"), codes[ends - 1]
            doubtful |= (first | 0x20 == ord("{")) & ((last == first + 2) | (last == ord("\n")))

        rejects: Rejects = {}
        for position in np.flatnonzero(doubtful).tolist():
            try:
                self._check(values[position], shape)
            except BadRecordError as error:
                rejects[position] = error.detached()
                counts[position] = 0
        if rejects:
            data = bytearray().join([v for at, v in enumerate(values) if at not in rejects])
        vectors = np.frombuffer(data, self._dtype).reshape(-1, shape.dimensions)
        batch = Batch(vectors, np.arange(len(values)).repeat(counts), rejects)
        return finish(batch, shape, self.settings, lambda _: [None] * len(values))

    def _check(self, value: bytes, shape: Shape) -> None:
        numbers = self._count_numbers(value)
        detail = f"{numbers} numbers, not {shape.dimensions}"
        if numbers % shape.dimensions:
            raise BadRecordError("wrong_dimensions", detail)
        if numbers != shape.dimensions and self.settings.dimensions is None:
            detail += "; packed records need input.dimensions"
            raise BadRecordError("wrong_dimensions", detail)

    def _count_numbers(self, value: bytes) -> int:
        check_size(value)
        # Text of the right length would read as finite numbers, and be learned.
        if value.startswith((b"[", b"{")) and _is_json(value):
            raise BadRecordError("malformed", "the record is JSON; check input.format")
        numbers, spare = divmod(len(value), self._dtype.itemsize)
        if spare:
            detail = f"{len(value)} bytes are not a whole number of {self.settings.format} values"
            raise BadRecordError("malformed", detail)
        return numbers


def _is_json(value: bytes) -> bool:
    try:
        msgspec.json.decode(value, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
