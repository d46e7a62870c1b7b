"""The first records of a partition, held back until they have settled its shape."""

import msgspec

from shoal.formats.decoders import Decoder
from shoal.formats.inference import MOST_SAMPLED, SAMPLE_RECORDS, Ballot, Inference, ballot, infer
from shoal.formats.records import BadRecordError, Record, StoredRecord
from shoal.formats.shape import configured_shape

_MOST_BYTES = 8 << 20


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
        is_large = len(self.records) >= MOST_SAMPLED or self.size >= _MOST_BYTES
        return self.votes >= SAMPLE_RECORDS or (is_large and self.votes > 0)

    def add(self, record: Record, decoder: Decoder) -> None:
        """Raises `BadRecordError` for a record that is bad under any shape and need not wait."""
        try:
            ballot(decoder.parse(record.value()), decoder.settings)
            self.votes += 1
        except BadRecordError:
            if not self.records:
                raise
        self.records.append(StoredRecord.copy_of(record))
        self.size += len(record.value()) + len(record.key() or b"")

    def infer(self, decoder: Decoder) -> Inference:
        if shape := configured_shape(decoder.settings):  # the settings have changed since a restart
            return Inference(shape, {})
        ballots: list[Ballot] = []
        for record in self.records:
            try:
                ballots.append(ballot(decoder.parse(record.payload or b""), decoder.settings))
            except BadRecordError:
                continue
        return infer(ballots, decoder.settings)
