import numpy as np
import pytest

from tests.records import blobs, records_of, run, settings_with


@pytest.mark.parametrize("kind", ["float32", "float64"])
def test_packed_and_single_records_give_the_same_clusters(kind):
    rows = blobs(900)[0].astype(kind)
    single = run(settings_with(f"input.format={kind}"), records_of(map(bytes, rows)))
    settings = settings_with(f"input.format={kind}", "input.dimensions=2", "output.assignments=1")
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
