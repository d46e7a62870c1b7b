"""Checkpoints written by past releases. Every later release must open them; never edit one.

After a change of layout, `python -m tests.kafka.stored NAME` adds one as `NAME.msgpack.gz`.
"""

import gzip
from pathlib import Path

import msgspec

from shoal.config import load_settings
from shoal.formats.records import StoredRecord
from shoal.kafka import checkpoint
from shoal.pipeline import Pipeline
from tests.rig.stream import Stream

FOLDER = Path(__file__).parent


class Case(msgspec.Struct):
    """The settings, the state topic's records, and the snapshot published with them."""

    overrides: list[str]
    records: dict[bytes, bytes | None]
    snapshot: bytes


def records(start, stop):
    pairs = list(Stream().take(0, stop))
    return [StoredRecord(n, pairs[n][1], pairs[n][0], 1000 * n) for n in range(start, stop)]


def _case(algorithm, count):
    clustering = {"algorithm": algorithm, "horizon": 300, "capacity": 64}
    overrides = ["input.topic=features", *(f"clustering.{k}={v}" for k, v in clustering.items())]
    pipeline = Pipeline(load_settings(None, overrides), 0)
    pipeline.process(records(0, count))
    saved = checkpoint.Checkpoint(
        topic="features",
        topic_id=None,
        next_offset=count,
        next_id=pipeline.model.next_id,
        state=pipeline.state(),
    )
    return Case(overrides, dict(checkpoint.write(0, saved, b"")), pipeline.snapshot().to_json())


def generate():
    """Each algorithm in full flow, and a partition that still holds its first records back."""
    cases = [_case(name, 3000) for name in ("adaptive", "leader", "agglomerative")]
    return gzip.compress(msgspec.msgpack.encode([*cases, _case("adaptive", 20)]), mtime=0)


def load(data):
    return msgspec.msgpack.decode(gzip.decompress(data), type=list[Case])
