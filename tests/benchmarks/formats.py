"""`shoal run` on tight blobs in each format, beside more ways to read the topic."""

import msgspec
import numpy as np

from tests.benchmarks.data import gaussians
from tests.benchmarks.lab import as_json
from tests.benchmarks.library import learning
from tests.benchmarks.report import comparison, heading
from tests.benchmarks.worker import COLUMNS, LOOP, ours, theirs, with_schema

DECODING = "consuming and decoding alone"
PACKED = 1000
QUIX_RECORDS = 100_000


def narrow_json(lab):
    values = as_json(gaussians(200_000, 16))
    topic = lab.topic(values, 2_000_000)
    case, rate = "JSON, 16", ours(lab, topic)
    comparison(case, rate, DECODING, theirs(lab, "decode", topic), 0.75)
    comparison(case, rate, LOOP, theirs(lab, "kmeans", topic, most=1_000_000), 2)
    comparison(case, rate, "Quix Streams, River", theirs(lab, "quix", topic, most=QUIX_RECORDS), 8)
    labelling = theirs(lab, "quix", topic, lab.new_name(), most=QUIX_RECORDS)
    rate = ours(lab, topic, "output.assignments=true")
    comparison(f"{case}, assignments", rate, "Quix Streams, River, labelling", labelling, 6)


def json_objects(lab):
    rows, names = gaussians(100_000, 16).round(6).tolist(), [f"f{at}" for at in range(16)]
    for case, fields in (
        ("JSON, an id and an array of 16", lambda row: {"vector": row}),
        ("JSON, an id and 16 named fields", lambda row: dict(zip(names, row, strict=True))),
    ):
        values = [msgspec.json.encode({"id": at} | fields(row)) for at, row in enumerate(rows)]
        topic = lab.topic(values, 1_000_000)
        comparison(case, ours(lab, topic), DECODING, theirs(lab, "decode", topic), 0.75)


def wide_json(lab):
    topic = lab.topic(as_json(gaussians(20_000, 384)), 200_000)
    comparison("JSON, 384", ours(lab, topic), LOOP, theirs(lab, "kmeans", topic, most=60_000), 2)


def raw(lab):
    rows, form = gaussians(1_000_000, 16).astype(np.float32), "input.format=float32"
    topic = lab.topic([row.tobytes() for row in rows], 3_000_000)
    rate = ours(lab, topic, form)
    comparison("float32, 16", rate, "consuming alone", theirs(lab, "consume", topic), 0.75)
    topic = lab.topic([pack.tobytes() for pack in rows.reshape(-1, PACKED * 16)], 20_000)
    rate = PACKED * ours(lab, topic, form, "input.dimensions=16")
    comparison("packed float32, 16", rate, "`Clusterer` alone", learning(rows), 0.7)


def registered(lab):
    for form, name in (("avro", "Avro"), ("protobuf", "Protobuf")):
        for dimensions, records in ((16, 600_000), (384, 300_000)):
            topic, settings = with_schema(lab, form, gaussians(10_000, dimensions), records)
            rate = ours(lab, topic, *settings)
            alone = theirs(lab, "deserialize", topic, form, lab.registry, most=30_000)
            comparison(f"{name}, {dimensions}", rate, "the deserializer alone", alone, 1)


def run(lab):
    heading("Formats", *COLUMNS)
    for cases in (narrow_json, json_objects, wide_json, raw, registered):
        cases(lab)
