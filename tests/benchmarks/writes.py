"""`python -m tests.benchmarks.writes`: what a slow stream writes, on Apache Kafka.

Each case gets 5 records a second, from ten clusters, on 12 partitions. It is measured from a cold
start, and again after a backlog has filled the pools. Sizes are of uncompressed keys and values.
"""

import argparse
import signal
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import numpy as np

from tests.broker import Broker
from tests.broker.topics import create_topic, scan, wait_until
from tests.rig.deployment import QUICK, Deployment

PARTITIONS = 12
RATE = 5
BACKLOG = 1500  # records for each partition
CASES = [f"{form}-{d}" for form in ("json", "float32", "keep") for d in (16, 384, 1536)]
UNCOMPACTED = {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": str(10**9),
    "max.message.bytes": str(2**25),
}


class Case:
    """`keep` is JSON with a text of 200 bytes, which `input.keep` names."""

    def __init__(self, name, broker, folder, options):
        self.name, self.input_bytes = name, 0
        self._form, dimensions = name.split("-")
        self._random = np.random.default_rng(0)
        self._centers = self._random.normal(size=(10, int(dimensions)))
        overrides = dict.fromkeys(QUICK) | {
            "http.port": 0,
            "input.format": "float32" if self._form == "float32" else "json",
            "input.keep": "text" if self._form == "keep" else None,
        }
        create_topic(broker, name, PARTITIONS)
        self.deployment = deployment = Deployment(broker, folder, name, overrides)
        for role, partitions in (("state", PARTITIONS), ("snapshots", 1)):
            create_topic(broker, deployment.settings.topic(role), partitions, UNCOMPACTED)
        wait_until(deployment.launch("run", release=options.release).is_ready, timeout=300)

    def send(self, count, partition=None):
        rows = self._random.normal(self._random.choice(self._centers, count), 0.2)
        values = [self._encode(row) for row in rows]
        self.input_bytes += sum(map(len, values))
        partition = int(self._random.integers(PARTITIONS)) if partition is None else partition
        self.deployment.send([(None, value) for value in values], partition)

    def report(self, phase, since, until):
        state, snapshots = (self._written(role, since, until) for role in ("state", "snapshots"))
        heads = sum(key.endswith(b"head") for key, _ in state)
        written, budget = sum(size for _, size in state), 2 * self.input_bytes + 1000 * heads
        print(
            f"{self.name:13} {phase:5} input {self.input_bytes:>11,}  state {written:>13,} "
            f"({written / self.input_bytes:6.2f} of the input, {written / budget:6.2f} of the "
            f"budget)  {len(snapshots):4} snapshots {sum(size for _, size in snapshots):>12,}",
            flush=True,
        )

    def _written(self, role, since, until):
        return [
            (record.key(), len(record.key()) + len(record.value() or b""))
            for record in scan(self.deployment.broker, self.deployment.settings.topic(role))
            if since <= record.timestamp()[1] / 1000 < until
        ]

    def _encode(self, row):
        if self._form == "float32":
            return row.astype("<f4").tobytes()
        vector = row.round(6).tolist()
        text = self._random.bytes(100).hex()
        return msgspec.json.encode({"text": text, "v": vector} if self._form == "keep" else vector)


def measure(cases, phase, options):
    since = time.time()
    for case in cases:
        case.input_bytes = 0
    for tick in range(options.seconds * RATE):
        time.sleep(max(0, since + tick / RATE - time.time()))
        for case in cases:
            case.send(1)
    for case in cases:
        case.deployment.catch_up()
    until = time.time()
    for case in cases:
        case.report(phase, since, until)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=f"any of {', '.join(CASES)}")
    parser.add_argument("--seconds", type=int, default=300, help="the length of each phase")
    parser.add_argument("--release", help="an earlier release to measure, such as 0.2.0")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker, ExitStack() as stack:
        cases = []
        for name in options.cases:
            cases.append(Case(name, broker, Path(folder), options))
            stack.enter_context(closing(cases[-1].deployment))
        measure(cases, "cold", options)
        for case in cases:
            for partition in range(PARTITIONS):
                case.send(BACKLOG, partition)
            case.deployment.catch_up(300)
        measure(cases, "warm", options)


if __name__ == "__main__":
    main()
