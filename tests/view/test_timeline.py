import numpy as np
import pytest

from shoal.view.timeline import Timeline

MARCH = 1_772_323_200.0


@pytest.mark.parametrize("span", [0.5, 3600, 86_400 * 4000])
def test_counts_are_exact_in_any_order_and_for_any_span(span):
    random = np.random.default_rng(0)
    times, clusters = MARCH + random.uniform(0, span, 50_000), random.integers(-1, 3, 50_000)
    timeline = Timeline(timed=True)
    for rows in np.array_split(np.arange(len(times)), 9):
        timeline.add(times[rows], clusters[rows])
    chart = timeline.chart({})
    assert 48 < len(chart.starts) <= 480
    expected, _ = np.histogram(times[clusters == 2], [*chart.starts, chart.ends[-1]])
    found = [chart.clusters[2].get(column, 0) for column in range(len(expected))]
    assert np.abs(found - expected).sum() <= 10  # A float can round across an edge.
    assert sum(chart.noise) == (clusters == -1).sum()


def test_a_clock_that_was_never_set_and_a_missing_time_are_counted_and_not_drawn():
    times = np.append(MARCH + np.arange(1000.0), [0.0, 1.0, np.nan])
    timeline = Timeline(timed=True)
    timeline.add(times, np.arange(len(times)) % 2)
    chart = timeline.chart({1: 0})
    assert (chart.starts[0], chart.ends[-1], chart.outside) == (MARCH, MARCH + 1000, 3)
    assert sum(chart.clusters[0].values()) == 1000
