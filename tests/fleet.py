"""Records of many machines, each with two modes of its own."""

import numpy as np

from shoal.formats.records import StoredRecord
from tests.records import START_MILLISECONDS, encoded


def readings(machines, seed=0):
    """A row for each of these machine numbers. Machine m's modes are at m and 10 m + 10."""
    rng, size = np.random.default_rng([seed, 1]), np.asarray(machines, float)[:, None] + 1
    modes = rng.integers(2, size=(len(size), 1))
    return rng.normal(size * (1 + 9 * modes), 0.1 * size, (len(size), 2)).round(4)


def fleet_records(machines, seconds=None, first_offset=0):
    """The machine is the key, and also a field. Records are a second apart by default."""
    seconds = range(first_offset, first_offset + len(machines)) if seconds is None else seconds
    rows = zip(machines, seconds, readings(machines, first_offset).tolist(), strict=True)
    return [
        StoredRecord(
            first_offset + at,
            encoded({"machine": f"m{machine}", "x": x, "y": y}),
            b"m%d" % machine,
            START_MILLISECONDS + round(1000 * second),
        )
        for at, (machine, second, (x, y)) in enumerate(rows)
    ]


def changing_fleet(count, width=12, seed=0):
    """Machine numbers. About `width` are busy at a time, and now and then an old one is back."""
    rng = np.random.default_rng(seed)
    machines = np.arange(count) // 300 + rng.integers(width, size=count)
    return np.where(rng.random(count) < 0.01, rng.integers(3, size=count), machines).tolist()
