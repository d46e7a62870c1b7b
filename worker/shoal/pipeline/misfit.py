"""Notice that a stream has stopped fitting its shape, as after a change in its producer."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from shoal.formats.batch import Batch
from shoal.formats.decoders import Decoder
from shoal.formats.records import BadRecordError
from shoal.formats.sampling import Sampler
from shoal.formats.shape import Shape

_LIMIT = 50  # rejected records in excess of learned ones


class MisfitDetector:
    """`advice` is set once most recent records are rejected, and until most are learned again.

    It is not stored, so after a restart it takes `_LIMIT` records to be set again.
    """

    def __init__(self, decoder: Decoder) -> None:
        self.advice: str | None = None
        self._decoder = decoder
        self._excess = 0

    def observe(self, batch: Batch, values: Sequence[bytes], shape: Shape) -> None:
        if not batch.rejects and not self._excess:
            return
        rejected, learned = sorted(batch.rejects), np.unique(batch.sources)
        before = 0
        for count in np.searchsorted(learned, rejected).tolist():
            self._excess = min(max(self._excess - (count - before), 0) + 1, _LIMIT)
            before = count
        reached = self._excess == _LIMIT
        self._excess = max(self._excess - (len(learned) - before), 0)
        if not self._excess:
            self.advice = None
        elif reached and not self.advice:
            self.advice = (
                f"most records no longer fit {shape}: {batch.rejects[rejected[-1]].detail}."
                f"{self._new_shape([values[at] for at in rejected[-_LIMIT:]], shape)} "
                "If the producer has changed for good, start again with `shoal reset`; "
                "if the topic has become mixed, set input.where"
            )

    def _new_shape(self, values: list[bytes], shape: Shape) -> str:
        unset = {"fields": None, "vector": None, "dimensions": None}
        sampler = Sampler(self._decoder.settings.model_copy(update=unset))
        for value in values:
            with suppress(BadRecordError):
                sampler.add(self._decoder.parse(value), len(value))
            if sampler.is_full:
                break
        with suppress(BadRecordError):
            if (found := sampler.infer().shape) != shape:
                return f" They now hold {found}."
        return ""
