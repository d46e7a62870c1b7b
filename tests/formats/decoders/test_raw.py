import numpy as np
import pytest

from shoal.pipeline import Pipeline
from tests.records import blobs, records_of, run, settings_with


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_packed_and_single_records_give_the_same_clusters(kind):
    rows = blobs(900)[0].astype(kind)
    # The rows of a packed record share a time, so only a count ages both alike.
    common = f"input.format={kind}", "clustering.horizon=10000"
    single = run(settings_with(*common), records_of(map(bytes, rows)))
    settings = settings_with(*common, "input.dimensions=2", "output.assignments=1")
    packed = run(settings, records_of(map(bytes, np.split(rows, [1, 3, 500]))))
    assert single.vectors == packed.vectors == 900
    assert [c.center for c in single.snapshot.clusters] == [
        c.center for c in packed.snapshot.clusters
    ]
    places = [(assignment.offset, assignment.index) for assignment in packed.assignments]
    assert places[:5] == [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1)]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", "malformed"),
        (b"12345", "malformed"),
        (b"[10, 20]", "malformed"),
        (np.float32([1, 2, 3]).tobytes(), "wrong_dimensions"),
        (np.float32([1, 2, 3, np.nan]).tobytes(), "out_of_range"),
        (np.float32([-np.inf, 2]).tobytes(), "out_of_range"),
    ],
)
def test_a_bad_record_is_rejected_whole_and_alone(value, reason):
    good = np.float32([1, 2]).tobytes()
    settings = settings_with("input.format=float32", "input.dimensions=2")
    result = run(settings, records_of([good, value, good]))
    assert (result.vectors, result.dead_letters) == (2, [(1, reason)])


def test_records_are_not_unpacked_by_a_guess():
    values = [np.float32(row).tobytes() for row in ([1, 2], [3, 4], [5, 6, 7, 8])]
    result = run(settings_with("input.format=float32"), records_of(values))
    assert result.dead_letters == [(2, "wrong_dimensions")]


def test_numbers_whose_bytes_look_like_brackets_are_learned():
    value = b"[\x01\x80\x3f\x00\x00\x80]"
    assert run(settings_with("input.format=float32"), records_of([value])).vectors == 1


rng = np.random.default_rng(0)
DATA = {
    "embeddings": rng.normal(0, 0.05, (200, 16)),
    "readings": rng.normal([20, 50, 1000, 3.3], 1, (200, 4)).round(2),
    "counts": rng.integers(0, 200, (200, 8)),
    "two numbers": rng.random((200, 2)),
}
UNUSUAL = {
    "probabilities": np.exp(-rng.uniform(0, 80, (200, 8))),
    "astronomy": rng.lognormal(60, 3, (200, 4)),
    "a fill value": np.where(rng.random((200, 4)) < 0.2, 9.97e36, DATA["readings"]),
    "one-hot": np.eye(8)[rng.integers(8, size=200)],
    "constant": np.full((200, 2), 0.3),
    "widened": DATA["embeddings"].astype("<f4"),
}


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("read_as", ["float32", "float64"])
@pytest.mark.parametrize("written", ["<f4", "<f8", ">f4", ">f8", "<i4"])
@pytest.mark.parametrize("packed", [False, True])
def test_only_the_right_layout_is_learned(data, read_as, written, packed):
    rows = (DATA[data] * 100 if written == "<i4" else DATA[data]).astype(written)
    options = [f"input.dimensions={rows.shape[1]}"] * packed
    pipeline = Pipeline(settings_with(f"input.format={read_as}", *options), 0)
    for record in records_of(part.tobytes() for part in rows.reshape(100, -1)):
        pipeline.process([record])
    is_right = np.dtype(written) == np.dtype(read_as)
    assert (pipeline.has_learned, pipeline.failures) == (is_right, 0 if is_right else 100)
    if not is_right and written != "<i4":
        assert np.dtype(written).name in pipeline.refusal.partition("The bytes")[2]
        assert ("big-endian" in pipeline.refusal) == written.startswith(">")


@pytest.mark.parametrize("data", UNUSUAL)
@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_unusual_numbers_in_the_right_layout_are_learned(data, kind):
    records = records_of(map(bytes, UNUSUAL[data].astype(kind)))
    assert run(settings_with(f"input.format={kind}"), records).vectors == 200


def test_the_wrong_layout_is_not_learned_from_a_slow_topic_either():
    records = records_of(map(bytes, DATA["readings"]))
    result = run(settings_with("input.format=float32"), *([r] for r in records), release=True)
    assert result.vectors == 0
