"""Each target takes any bytes, and raises only if shoal crashes or a model is poisoned."""

import base64
import json
import math
import struct
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import fastavro
import numpy as np

from shoal import Clusterer
from shoal.errors import InputError, StateError
from shoal.formats.decoders.registered import Schema
from shoal.formats.files import FileOptions, VectorFile, open_rows
from shoal.formats.messages import Snapshot
from shoal.kafka import checkpoint
from shoal.pipeline import Pipeline
from tests.formats.schemas import PLACE, READING, avro_record, proto_class, proto_file
from tests.kafka import stored
from tests.records import Journalled, blobs, records_of, run, settings_with

SEPARATOR = b"\n--\n"
SMALL = ("clustering.capacity=8", "output.assignments=true")
ROWS = blobs(120)[0]
AVRO = avro_record(
    values={"type": "array", "items": "double"},
    note=["null", "string", "bytes", "Reading"],
    at={"type": "long", "logicalType": "timestamp-millis"},
)


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


class TwoSchemas:
    """A registry with Avro as schema 1 and Protobuf as schema 2."""

    def schema(self, schema_id):
        if schema_id == 2:
            return Schema("protobuf", _descriptor(READING), {"place.proto": _descriptor(PLACE)})
        return Schema("avro", json.dumps(AVRO), {}) if schema_id == 1 else None


@cache
def _descriptor(text):
    return base64.b64encode(proto_file(text).SerializeToString()).decode()


@cache
def _settings(*overrides):
    return settings_with(*SMALL, *overrides)


def _assert_sound(clusters):
    for cluster in clusters:
        assert all(
            map(math.isfinite, [*filter(None, cluster.center), cluster.radius, cluster.weight])
        )


def _records(choices, data):
    """The first byte picks the settings. Every record is accounted for, however it is batched."""
    settings = _settings(*choices[sum(data[:1]) % len(choices)])
    records = records_of(data[1:].split(SEPARATOR)[:40])
    whole = run(settings, records, registry=TwoSchemas())
    singly = run(settings, *([record] for record in records), registry=TwoSchemas())
    assert whole == singly
    learned, dead = {a.offset for a in whole.assignments}, dict(whole.dead_letters)
    assert sorted([*learned, *dead]) == list(range(whole.snapshot.next_offset))
    _assert_sound(Snapshot.from_json(whole.snapshot.to_json()).clusters)
    assert Pipeline.restore(settings, 0, whole.state, registry=TwoSchemas()).state() == whole.state


def _decoder_target(choices, values):
    def seeds():
        return [
            bytes([at]) + SEPARATOR.join([v] * 3) for at in range(len(choices)) for v in values()
        ]

    return Target(partial(_records, choices), seeds)


def avro_values():
    stream, inner = BytesIO(), {"values": [], "note": "text", "at": 0}
    fastavro.schemaless_writer(stream, AVRO, {"values": [1, 2], "note": inner, "at": 10**12})
    return [b"\0\0\0\0\1" + stream.getvalue()]


def _protobuf_values():
    message = proto_class("Reading")(values=[1, 2], x=3, y=4, z={"value": 5}, at={"seconds": 6})
    return [b"\0\0\0\0\2\0" + message.SerializeToString(), b"\0\0\0\0\2\4\2\0\x10\2"]


def _file(data):
    with tempfile.NamedTemporaryFile() as file, suppress(InputError):
        file.write(data)
        file.flush()
        with open_rows(Path(file.name), FileOptions()) as rows:
            for block, batch, _ in VectorFile(rows, _settings().input).batches():
                assert sorted([*batch.sources, *batch.rejects]) == list(range(len(block)))
                assert np.isfinite(np.ma.filled(batch.vectors, 0)).all()


def _file_seeds():
    np.save(npy := BytesIO(), ROWS[:3])
    return [
        b'Title\n\nid;a;b;note\n1;1,5;2.000,5;"x\ny"\n2;(3);;z\n',
        b'x,v\n1,"[1, 2]"\n2,"[3, 4]"\n',
        b"0\t1\n$1.5\t2%\n3e2\tNA\n",
        b'{"a": 1, "b": {"c": 2}}\n\n{"a": 3}\n',
        npy.getvalue(),
    ]


def _resealed(model):
    """With a right checksum, so that the checks behind it are reached."""
    return model[:-4] + struct.pack("<I", crc32(model[:-4]))


def _model(data):
    try:
        model = Clusterer.from_bytes(_resealed(data))
    except StateError:
        return
    _assert_sound(model.snapshot().clusters)
    rows = np.resize(ROWS, (len(ROWS), model.dimensions or 2))
    model.learn(rows, times=np.arange(len(rows)))
    model.settle()
    _assert_sound(model.snapshot().clusters)
    Clusterer.from_bytes(model.to_bytes())


def _model_seeds():
    algorithms = ("adaptive", "leader", "agglomerative")
    return [Clusterer(algorithm=a, capacity=8).partial_fit(ROWS).to_bytes() for a in algorithms]


def _state(data, journal=()):
    try:
        pipeline = Pipeline.restore(_settings("input.keep=x"), 0, data, journal)
    except StateError:
        return
    pipeline.process(records_of(({"x": x, "y": y} for x, y in ROWS.tolist()), 1000))
    pipeline.release()
    _assert_sound(Snapshot.from_json(pipeline.snapshot().to_json()).clusters)
    Pipeline.restore(_settings("input.keep=x"), 0, pipeline.state())


def _state_seeds():
    records = records_of({"x": x, "y": y} for x, y in ROWS.tolist())
    states = [run(_settings("input.keep=x"), records[:count]).state for count in (0, 3, 120)]
    return [*states, checkpoint.read(0, stored.load("0.2.0")[-1].records).state]


@cache
def _journalled():
    journalled = Journalled(_settings("input.keep=x"))
    records = records_of({"x": x, "y": y, "z": x if y > 1 else None} for x, y in ROWS.tolist())
    for start, end in pairwise([0, 3, 20, 120]):
        journalled.commit(records[start:end])
    return journalled


def _journal(data):
    """The entries are compressed here, so that damage reaches what is in them."""
    _state(_journalled().state, [zlib.compress(entry) for entry in data.split(SEPARATOR)])


def _journal_seeds():
    entries = [zlib.decompress(entry) for entry in _journalled().journal]
    return [SEPARATOR.join(entries[:count]) for count in (1, 2, 3)]


def _checkpoint(data):
    head, *chunks = data.split(SEPARATOR)
    latest = {b"0:%d" % index: chunk or None for index, chunk in enumerate(chunks)}
    with suppress(StateError):
        found = checkpoint.read(0, latest | {b"0:head": b"%08x" % crc32(head) + head})
        assert checkpoint.read(0, dict(checkpoint.Writer(0).rewrite(found))) == found


def _checkpoint_seeds():
    position = checkpoint.Position(topic="t", topic_id=None, next_offset=5, next_id=2)
    saved = checkpoint.Checkpoint(position, b"abc", (b"de", b"f"))
    (_, chunk), (_, head) = checkpoint.Writer(0).rewrite(saved)
    first = b'{"version":1,"topic":"t","topic_id":null,"next_offset":5,"next_id":2,"size":3,'
    first += b'"checksum":%d}' % crc32(b"abc")
    return [SEPARATOR.join([head[8:], chunk]), SEPARATOR.join([first, b"abc"])]


def _with_schema(name):
    common = (f"input.format={name}", "input.registry.url=http://127.0.0.1")
    return [common, (*common, "input.fields=x,y,values.0", "input.time=at", "input.keep=note,z")]


TARGETS = {
    "json": _decoder_target(
        [
            (),
            ("input.dimensions=2",),
            ("input.vector=a.v", "input.time=t", "input.keep=k,a"),
            ("input.fields=x,y,a.z", "input.time=t", "input.keep=k.n,x"),
        ],
        lambda: [
            b"[1.5, -2e3]",
            b'{"x":1,"y":null,"a":{"v":[1,2],"z":3},"t":"2024-01-01T00:00Z","k":{"n":["\\u00e9"]}}',
            b'{"id":7,"x":1,"y":2.5,"t":1700000000000}',
        ],
    ),
    "raw": _decoder_target(
        [("input.format=float32",), ("input.format=float64", "input.dimensions=2")],
        lambda: [ROWS[:2].tobytes()],
    ),
    "avro": _decoder_target(_with_schema("avro"), avro_values),
    "protobuf": _decoder_target(_with_schema("protobuf"), _protobuf_values),
    "file": Target(_file, _file_seeds),
    "model": Target(_model, _model_seeds),
    "state": Target(_state, _state_seeds),
    "journal": Target(_journal, _journal_seeds),
    "checkpoint": Target(_checkpoint, _checkpoint_seeds),
}
