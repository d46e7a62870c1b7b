import pytest
from msgspec.structs import replace

from shoal.clustering.results import Cluster, Example
from shoal.formats.messages import Assignment, Event, Snapshot
from shoal.formats.records import StoredRecord
from shoal.kafka.truncation import fit_assignment, fit_dead_letter, fit_event, fit_snapshot
from shoal.pipeline import DeadLetter

CENTRE, EXAMPLES = [0.123456] * 100, [Example(1, "key", {"text": "x" * 300})]
SNAPSHOT = Snapshot(
    topic="features",
    partition=0,
    next_offset=10,
    timestamp=None,
    vectors=10,
    dimensions=100,
    features=[f"feature {n}" for n in range(100)],
    noise_share=0.0,
    clusters=[Cluster(n, CENTRE, 1.0, 10.0 - n, 0.1, 0.0, 1.0, EXAMPLES) for n in range(10)],
)


def test_a_snapshot_that_fits_is_untouched():
    assert fit_snapshot(SNAPSHOT, len(SNAPSHOT.to_json())) == (SNAPSHOT.to_json(), False)


def test_the_lightest_centre_goes_first():
    text, _ = fit_snapshot(SNAPSHOT, len(SNAPSHOT.to_json()) - 10)
    clusters = [*SNAPSHOT.clusters[:-1], replace(SNAPSHOT.clusters[-1], center=None)]
    assert Snapshot.from_json(text) == replace(SNAPSHOT, truncated=True, clusters=clusters)


@pytest.mark.parametrize("room", [300, 1000, 2000, 4000, 8000])
def test_a_snapshot_fits_any_room_and_keeps_its_ids_longest(room):
    text, truncated = fit_snapshot(SNAPSHOT, room)
    snapshot = Snapshot.from_json(text)
    assert len(text) <= room
    assert truncated is snapshot.truncated is True
    assert len(snapshot.clusters) == 10 or room < 2000


def test_an_event_loses_its_centre_before_its_examples():
    where = {"topic": "features", "partition": 0, "offset": 1, "timestamp": None}
    sizes = {"radius": 1.0, "weight": 1.0, "share": 1.0}
    event = Event(type="born", id=1, other=None, center=CENTRE, examples=EXAMPLES, **where, **sizes)
    assert Event.from_json(fit_event(event, 2000)) == event
    assert Event.from_json(fit_event(event, 800)) == replace(event, center=None)
    assert Event.from_json(fit_event(event, 300)) == replace(event, center=None, examples=[])


def test_an_assignment_loses_its_fields_before_its_key():
    bare = Assignment(partition=0, offset=1, cluster=2, distance=0.5, outlier_score=0.1)
    text = replace(bare, fields={"text": "x" * 500}).to_json()
    assert fit_assignment(b"key", text, 1000) == (b"key", text)
    assert fit_assignment(b"key", text, 200) == (b"key", bare.to_json())
    assert fit_assignment(b"k" * 500, text, 200) == (None, bare.to_json())


@pytest.mark.parametrize("large", ["key", "value", "header"])
def test_a_dead_letter_is_cut_wherever_it_is_large(large):
    parts = {"key": b"k", "value": b"v", "header": b"h", large: b"x" * 50_000}
    record = StoredRecord(5, parts["value"], parts["key"], 1, [("trace", parts["header"])])
    letter = DeadLetter(record, "malformed", "why")

    key, value, headers = fit_dead_letter(letter, "features", 0, 100_000)
    assert (key, value, headers[0]) == (parts["key"], parts["value"], ("trace", parts["header"]))
    assert "shoal.truncated" not in dict(headers)

    key, value, headers = fit_dead_letter(letter, "features", 0, 10_000)
    assert len(key) + len(value) + sum(len(n) + len(v) for n, v in headers) <= 10_000
    assert int(dict(headers)["shoal.truncated"]) > 50_000
