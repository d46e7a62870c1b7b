"""One worker with 100,000 groups of 8 features and 200 vectors each: its memory and its restore."""

import time

import numpy as np

from tests.benchmarks.data import realistic
from tests.benchmarks.lab import RESTORED
from tests.benchmarks.report import heading, row, short

GROUPS, VECTORS, FEATURES = 100_000, 200, 8
PACKED = 20  # vectors in a record, so that the topic is quick to fill
SETTINGS = "input.format=float32", f"input.dimensions={FEATURES}", "input.group_by=key"
MOST_MEGABYTES, MOST_SECONDS = 1536, 30


def at_most(case, value, limit, unit):
    row(case, f"{value:,.0f} {unit}", f"{limit:,}, {'met' if value <= limit else '**missed**'}")


def run(lab):
    count = lab.size(GROUPS)
    # The number of packs is a prime, so a group never gets the same one twice.
    packs = realistic(10_007 * PACKED, FEATURES).astype(np.float32).reshape(-1, PACKED * FEATURES)
    keys = [f"machine-{at}" for at in range(count)]
    topic = lab.topic(list(map(bytes, packs)), GROUPS * VECTORS // PACKED, partitions=1, keys=keys)
    heading(f"{count:,} groups of {VECTORS} vectors, in one partition", "case", "result", "target")
    group, used, megabytes = lab.work(topic, *SETTINGS)
    row("learning", f"{short(count * VECTORS / used)} vectors a CPU-second", "")
    at_most("peak memory, learning", megabytes, MOST_MEGABYTES, "MiB")
    began = time.monotonic()
    with lab.start("run", topic, group, *SETTINGS) as worker:
        worker.wait_for_line(RESTORED)
        at_most("a start that restores them", time.monotonic() - began, MOST_SECONDS, "s")
        at_most("peak memory, restoring", worker.peak_megabytes(), MOST_MEGABYTES, "MiB")
