"""Outliers and their reasons reach the messages, with the records' own offsets and keys."""

import msgspec

from shoal.formats.messages import Assignment
from shoal.formats.records import StoredRecord
from shoal.pipeline import Pipeline
from tests.clustering.features.samples import room
from tests.records import settings_with


def test_an_outlier_is_in_its_assignment_and_in_the_snapshot_after_a_restore():
    rows, settings = room()[0], settings_with("output.assignments=true")
    rows[2500, 2] = 700
    values = [dict(zip(["temp", "hum", "pres"], row, strict=True)) for row in rows.tolist()]
    records = [
        StoredRecord(1000 + k, msgspec.json.encode(value), b"m%d" % k, 0)
        for k, value in enumerate(values)
    ]
    pipeline = Pipeline(settings, 0)
    pipeline.process(records)
    assignment = Assignment.from_json(pipeline.drain().assignments[2500][1])
    assert (assignment.reasons[0].field, assignment.reasons[0].value) == ("pres", 700)
    strangest = Pipeline.restore(settings, 0, pipeline.state(), []).snapshot().outliers[0]
    assert (strangest.offset, strangest.key) == (3500, "m2500")
    assert (strangest.score, strangest.reasons) == (assignment.outlier_score, assignment.reasons)
