"""A grouping is a function of its summary, with no model behind it."""

import numpy as np
import pytest

from shoal.clustering.grouping.adaptive import group_adaptively
from shoal.clustering.grouping.leaders import group_leaders
from shoal.clustering.grouping.summary import new_summary
from tests.clustering.streams import A, B, C, agreement, labelled


def summary_of(points, weights, scatter):
    count, width = points.shape
    summary = new_summary(np.pad(points, ((0, 0), (0, 16 - width))).astype(np.float32), count, 12)
    squares = np.square(points[:, None] - points).sum(axis=2) + np.diag(np.full(count, np.inf))
    ranks = np.minimum(np.arange(12), count - 2)
    summary.neighbours[:] = squares.argsort(axis=1)[:, ranks]
    summary.gaps[:] = np.sort(squares, axis=1)[:, ranks] + 2 * scatter
    summary.weights[:], summary.scatters[:], summary.previous[:] = weights, scatter, -1
    summary.counts[:] = weights
    summary.inverse_effective_counts[:] = 1 / summary.weights
    summary.count, summary.dimensions, summary.support = count, width, 5.0
    summary.weight = summary.weights.sum()
    return summary


def test_density_finds_the_blobs_and_leaves_its_summary_as_it_was():
    points, labels = labelled([A, B, C], 120, 0.5)
    summary = summary_of(points, 20.0, 0.02)
    first, second = group_adaptively(summary), group_adaptively(summary)
    assert agreement(labels, first.groups) == pytest.approx(1, abs=0.05)
    np.testing.assert_array_equal(first, second)


def test_a_leader_needs_support():
    summary = summary_of(np.array([A, B, C]), [50.0, 30.0, 2.0], 0.1)
    summary.radius = 1.0
    assert group_leaders(summary).groups.tolist() == [0, 1, -1]
