"""Where each group ends: which micro-clusters are noise, and how far its members lie.

Noise is far sparser than the group beside it, and about as sparse as vectors strewn evenly over
the whole space would be. Where there is enough of it to measure, its level pulls the border in.
Density goes as level^(-d/2), so every ratio of levels here narrows as the dimension d grows.
"""

import math

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.density import Density, dimension_from
from shoal.clustering.grouping.summary import Grouping, Summary
from shoal.clustering.results import NOISE

# The first two are logs of how many times less dense than its group's core a micro-cluster is.
FAR_NOISE = 4.5  # when it is surely noise
NEAR_NOISE = 1.9  # when it may be, given a background
ABOVE_BACKGROUND = 1.2  # the log of how many times denser than the background a member must be
LEAST_RATIO = 1.8  # of levels, however many the dimensions
MEASURABLE_NOISE = 0.01


@inlined
def _dimension(summary: Summary, density: Density) -> float:
    growth = 0.0
    for slot in range(summary.count):
        growth += summary.weights[slot] * min(density.growths[slot], math.log(4))
    return dimension_from(growth / summary.weight, summary.dimensions)


@helper
def _background(
    summary: Summary, dimension: float, levels: Floats, groups: Integers, border: Floats
) -> float:
    """The level above which the noise begins, given each group's border."""
    noise = density = 0.0
    for slot in range(summary.count):
        if groups[slot] < 0 or levels[slot] > border[groups[slot]]:
            noise += summary.weights[slot]
            density += summary.weights[slot] / levels[slot]
    if noise <= MEASURABLE_NOISE * summary.weight:
        return math.inf
    uncut = noise / (noise + summary.discarded)
    return float(noise / density * (uncut * math.exp(-ABOVE_BACKGROUND)) ** (2 / dimension))


@allocating_helper
def draw_borders(summary: Summary, density: Density, grouping: Grouping) -> None:
    count, groups, dimension = summary.count, grouping.groups, _dimension(summary, density)
    levels = density.levels
    # For each group: its weight, and the levels of its core, its border and its sparsest part.
    weight, core = np.zeros(count), np.zeros(count)
    border, widest = np.zeros(count), np.zeros(count)
    for slot in range(count):
        if groups[slot] >= 0:
            weight[groups[slot]] += summary.weights[slot]
            core[groups[slot]] += summary.weights[slot] / (levels[slot])

    looked_at = density.mass / summary.weight
    strewn = density.variance * looked_at ** (2 / summary.dimensions)
    far = LEAST_RATIO * math.exp(2 * FAR_NOISE / dimension)
    near = LEAST_RATIO * math.exp(2 * NEAR_NOISE / dimension)
    for group in range(count):
        if weight[group] > 0:
            core[group] = weight[group] / core[group]
            border[group] = max(far * core[group], strewn)
    background = _background(summary, dimension, levels, groups, border)
    for slot in range(count):
        group = groups[slot]
        if group >= 0:
            border[group] = min(border[group], max(background, near * core[group]))
            if levels[slot] > border[group]:
                groups[slot] = NOISE
            else:
                widest[group] = max(widest[group], min(levels[slot], far * core[group]))

    # This was fitted so that all but a few in 100,000 of a Gaussian's vectors lie within so many
    # spacings of its sparsest part, in any number of dimensions.
    spacings, tightening = 0.85 + 5 / dimension, math.exp(-0.5 / dimension)
    for slot in range(count):
        group = groups[slot]
        if group >= 0:
            grouping.extents[slot] = spacings * math.sqrt(widest[group] + density.floor)
            grouping.borders[slot] = tightening * math.sqrt(border[group])
