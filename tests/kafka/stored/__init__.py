"""Checkpoints written by past releases. Every later release must open them; never edit one.

`python -m tests.kafka.stored RELEASE` adds `RELEASE.msgpack.gz`, by running that release's worker
and merge on Apache Kafka. A release that `tests.rig.releases` does not list is the present code.
The clusters are plainly separated, so that any sound model finds them.
"""

import gzip
from pathlib import Path

import msgspec
import numpy as np

from shoal.formats.records import StoredRecord
from tests.records import START_MILLISECONDS

FOLDER = Path(__file__).parent
CLUSTERS = 3


class Case(msgspec.Struct):
    """The settings, the state topics' latest records, and the last snapshots and merged view."""

    name: str
    overrides: list[str]
    records: dict[bytes, bytes]
    snapshots: list[bytes]
    merge_records: dict[bytes, bytes]
    merged: bytes


class GroupsCase(msgspec.Struct):
    """With `input.group_by`, the order of the state topic's records matters too."""

    overrides: list[str]
    log: list[tuple[bytes, bytes | None]]
    snapshots: list[bytes]


def load(release, kind=Case):
    data = gzip.decompress((FOLDER / f"{release}.msgpack.gz").read_bytes())
    return msgspec.msgpack.decode(data, type=list[kind])


def records(name, partition, start, stop):
    """The input of a case. Its clusters take turns, a second apart."""
    random = np.random.default_rng([partition, start])
    return [
        StoredRecord(at, _value(name, at, random), b"key-%d" % at, START_MILLISECONDS + 1000 * at)
        for at in range(start, stop)
    ]


def _value(name, offset, random):
    cluster = offset % CLUSTERS
    if name == "embeddings":
        row = random.normal(np.arange(48) % CLUSTERS == cluster, 0.05)
        return (row / np.linalg.norm(row)).astype("<f4").tobytes()
    row = random.normal(20 + 30 * np.eye(CLUSTERS)[cluster], 1).round(4).tolist()
    if name == "undecided shape" and offset == 0:
        return msgspec.json.encode(row[:2])
    if name != "named fields":
        return msgspec.json.encode(row)
    fields = dict(zip(("speed", "load", "heat"), row, strict=True))
    return msgspec.json.encode(fields | {"note": f"état {cluster}"})
