"""An input in which everything happens: clusters come and go, among noise and bad records."""

from collections import Counter

import msgspec
import numpy as np

LIFETIME = 600  # records of a partition for which one visiting cluster stays


class Stream:
    """`sent` counts records by partition; `vectors` and `bad` count them over all."""

    def __init__(self, dimensions=4, seed=0):
        self.sent = Counter()
        self.vectors = self.bad = 0
        self._random = np.random.default_rng(seed)
        self._centres = self._random.uniform(0, 100, (50, dimensions))

    def take(self, partition, count):
        """Keys and values. A partition's first records are all good."""
        positions = np.arange(self.sent[partition], self.sent[partition] + count)
        self.sent[partition] += count
        visitor = 2 + (positions // LIFETIME + partition) % 48
        which = np.where(positions % 3 == 2, visitor, positions % 3)
        rows = self._random.normal(self._centres[which], 1.0)
        strays = positions % 41 == 40
        rows[strays] = self._random.uniform(0, 100, rows[strays].shape)
        for position, row in zip(positions.tolist(), rows.round(4).tolist(), strict=True):
            if position % 97 == 96:
                self.bad += 1
                yield b"%d" % position, b"{oops" if position % 2 else b"[1]"
            elif position % 499 == 498:
                yield b"%d" % position, None
            else:
                self.vectors += 1
                yield b"%d" % position, msgspec.json.encode(row)


class FleetStream(Stream):
    """Keys name machines. A few are busy at a time, and now and then an old one is back."""

    def take(self, partition, count):
        for key, value in super().take(partition, count):
            position = int(key)
            machine = position // LIFETIME + position * 7 % 5 if position % 701 else 0
            yield b"machine-%d-%d" % (partition, machine), value
