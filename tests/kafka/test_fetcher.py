"""The size of the next fetches, from what the last ones cost."""

import pytest

from shoal.kafka.fetcher import SMALLEST_FETCH, Traffic, next_size

MIB = 2**20


def settled(expansion, batch, fetches=100, size=SMALLEST_FETCH):
    """The size on a long backlog, where a fetch brings its limit or one batch."""
    for _ in range(10):
        received = fetches * max(size, batch)
        size = next_size(size, Traffic(fetches, received, received * expansion))
    return size


@pytest.mark.parametrize("batch", [200, 16_384, 200_000])
@pytest.mark.parametrize("fetches", [4, 100])
def test_plain_records_get_large_fetches_also_on_a_slow_link(batch, fetches):
    assert settled(2, batch, fetches) >= MIB / 2


@pytest.mark.parametrize("size", [SMALLEST_FETCH, MIB])
@pytest.mark.parametrize("expansion", [20, 200, 4000])
def test_compressed_records_get_fetches_that_fit_in_memory(expansion, size):
    assert 4 * MIB <= expansion * settled(expansion, 200, size=size) <= 16 * MIB


def test_large_plain_batches_do_not_hide_a_compressed_partition():
    one_of_each = Traffic(2, MIB + SMALLEST_FETCH, MIB + 4000 * SMALLEST_FETCH)
    assert next_size(SMALLEST_FETCH, one_of_each) == SMALLEST_FETCH


def test_a_quiet_topic_changes_nothing():
    assert next_size(MIB, Traffic(3, 300, 0)) == next_size(MIB, Traffic(3, 400, 300)) == MIB
    assert next_size(SMALLEST_FETCH, Traffic(3, 400, 300)) == SMALLEST_FETCH
