"""The first records of a partition, held back until they have settled its shape."""

from contextlib import suppress

import msgspec

from shoal.formats.decoders import Decoder
from shoal.formats.inference import Inference
from shoal.formats.records import BadRecordError, Record, StoredRecord
from shoal.formats.sampling import Sampler, is_enough


class Sample(msgspec.Struct):
    """It starts with a record that can vote, and keeps all that follow, so that order is kept.

    The first `released` records were handled under a provisional shape, which turned away those
    whose offsets are in `rejected`.
    """

    records: list[StoredRecord] = []
    votes: int = 0
    size: int = 0
    released: int = 0
    rejected: list[int] = []

    @property
    def is_full(self) -> bool:
        return is_enough(self.votes, len(self.records), self.size)

    def add(self, record: Record, decoder: Decoder) -> bool:
        """False for a record that `input.where` skips, which need not wait.

        Raises `BadRecordError` for a record that is bad under any shape and need not wait either.
        """
        sampler = Sampler(decoder.settings)
        try:
            sampler.add(decoder.parse(record.value()), 0)
        except BadRecordError:
            if not self.records:
                raise
        if sampler.skipped:
            return False
        self.votes += sampler.usable
        self.records.append(StoredRecord.copy_of(record))
        self.size += len(record.value()) + len(record.key() or b"")
        return True

    def infer(self, decoder: Decoder) -> Inference:
        sampler = Sampler(decoder.settings)
        for record in self.records:
            with suppress(BadRecordError):
                sampler.add(decoder.parse(record.payload or b""), 0)
        return sampler.infer()
