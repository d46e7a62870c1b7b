"""The first records of a partition, held back until they have settled its shape."""

import msgspec

from shoal.formats.decoders import Decoder
from shoal.formats.inference import Inference
from shoal.formats.records import BadRecordError, Record, StoredRecord
from shoal.formats.sampling import Sampler, is_enough

_FEWEST_TO_KEEP = 8  # fewer records may all be odd ones


class Sample(msgspec.Struct):
    """It starts with a usable record, and keeps all that follow, so that order is kept.

    `usable` counts the vectors that its records could give. The first `released` records were
    handled under a provisional shape, which turned away those whose offsets are in `rejected`.
    `by_current_rules` is false in a sample that release 0.2 began.
    """

    records: list[StoredRecord] = []
    usable: int = 0
    size: int = 0
    released: int = 0
    rejected: list[int] = []
    by_current_rules: bool = False

    @property
    def keeps_its_shape(self) -> bool:
        """A shape by older rules stands while it fits, so that it stays like other partitions'."""
        fits = self.released - len(self.rejected)
        return not self.by_current_rules and fits >= _FEWEST_TO_KEEP and 2 * fits > self.released

    @property
    def is_full(self) -> bool:
        return is_enough(self.usable, len(self.records), self.size)

    def add(self, record: Record, decoder: Decoder) -> bool:
        """False for a record that `input.where` skips, which need not wait.

        Raises `BadRecordError` for a record that is bad under any shape and need not wait either.
        """
        sampler, value = Sampler(decoder.settings), record.value()
        try:
            sampler.add(decoder.parse(value), len(value))
        except BadRecordError:
            if not self.records:
                raise
        if sampler.skipped:
            return False
        self.usable += sampler.usable and decoder.count_vectors(value)
        self.records.append(StoredRecord.copy_of(record))
        self.size += len(value) + len(record.key() or b"")
        return True

    def infer(self, decoder: Decoder) -> Inference:
        """Raises `BadRecordError` if the records leave a choice to the user, or are misread."""
        sampler, usable = Sampler(decoder.settings), []
        for value in (record.payload or b"" for record in self.records):
            try:
                sampler.add(decoder.parse(value), len(value))
            except BadRecordError:
                continue
            usable.append(value)
        is_confirmed = decoder.confirm_format(usable)
        inference = sampler.infer()
        return inference if is_confirmed else inference._replace(tied=True)
