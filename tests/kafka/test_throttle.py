from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest

from shoal.kafka import throttle
from shoal.kafka.throttle import SnapshotThrottle


@pytest.fixture
def publish(monkeypatch):
    """The seconds at which snapshots go out, given the new vectors at each commit."""

    def run(new_vectors, size, events=()):
        clock = SimpleNamespace(monotonic=lambda: now)
        monkeypatch.setattr(throttle, "time", clock)
        snapshots, vectors, sent = SnapshotThrottle(timedelta(seconds=2)), 0, []
        for commit, new in enumerate(new_vectors):
            now, vectors = 2 * commit, vectors + new
            snapshots.pending |= new > 0
            if now in events:
                snapshots.hurry()
            if snapshots.is_due(vectors, last=False):
                snapshots.sent(vectors, size)
                sent.append(now)
        return sent

    return run


@pytest.mark.parametrize(
    ("size", "fast", "slow"), [(6_000, 2, 24), (14_000, 2, 48), (150_000, 16, 90), (10**8, 60, 360)]
)
def test_the_wait_grows_with_the_size_and_is_longer_on_a_slow_stream(publish, size, fast, slow):
    for new, wait in ((1000, fast), (1, slow)):
        assert {b - a for a, b in pairwise(publish([new] * 500, size))} == {wait}


def test_an_event_is_followed_at_once(publish):
    assert publish([1] * 10, 300_000, events=[6, 8]) == [0, 6, 8]


def test_the_first_records_and_the_end_of_a_burst_do_not_wait(publish):
    assert publish([0, 3, 0, 5000, 10, 0, 0], 6_000, events=[0]) == [0, 2, 6, 8]


def test_the_last_change_is_published_and_then_nothing(publish):
    assert publish([1, 1] + [0] * 100, 6_000) == [0, 24]
