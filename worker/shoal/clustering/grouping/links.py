"""The graph in which each micro-cluster's weight flows to its nearest neighbours."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.density import inside
from shoal.clustering.grouping.summary import TO_STAY, Summary, none_yet


class Links(NamedTuple):
    """Each link is listed at both its ends. Those of a slot end where the next one's start."""

    starts: Integers
    targets: Integers
    flows: Floats
    kept: Floats  # the weight that each slot keeps within itself


@inlined
def add_flow(links: Links, places: Integers, start: int, end: int, target: int, flow: float) -> int:
    """Add to a list's link to the target, which may be a new one. Return the list's end.

    `places` has the place of each target's latest link. No branch here can be mispredicted.
    """
    place = places[np.uint64(target)]
    is_new = place < start
    place += (end - place) * is_new
    links.targets[np.uint64(end)], links.flows[np.uint64(end)] = target, 0.0
    links.flows[np.uint64(place)] += flow
    places[np.uint64(target)] = place
    return int(end + is_new)


@helper
def _add_up_pairs(links: Links, places: Integers) -> None:
    """Slots that are each other's neighbours have been listed twice."""
    end = 0
    for slot in range(len(places)):
        first, start = links.starts[slot], end
        links.starts[slot] = start
        for at in range(first, links.starts[slot + 1]):
            end = add_flow(links, places, start, end, links.targets[at], links.flows[at])
    links.starts[len(places)] = end


@allocating_helper
def link(summary: Summary, regions: Integers) -> Links:
    """The pull of a neighbour falls to nothing at the farthest one. Noise takes no part."""
    count, ranks = summary.count, summary.ranks
    starts = np.zeros(count + 2, np.int64)
    for slot in range(count):
        for rank in range(ranks if regions[slot] >= 0 else 0):
            other = summary.neighbours[slot, rank]
            if other != slot and regions[other] >= 0:
                starts[slot + 2] += 1
                starts[other + 2] += 1
    for slot in range(count):
        starts[slot + 2] += starts[slot + 1]
    targets, flows, kept = np.empty(starts[-1], np.int64), np.empty(starts[-1]), np.zeros(count)
    for slot in range(count):
        if regions[slot] < 0:
            continue
        edge = 1.001 * summary.gaps[slot, ranks - 1]
        weight, own_gap = inside(summary, slot)
        whole = own = weight * max(1 - own_gap / edge, 0.0) ** 2
        for rank in range(ranks):
            pull = (1 - summary.gaps[slot, rank] / edge) ** 2
            whole += summary.weights[summary.neighbours[slot, rank]] * pull
        kept[slot] = summary.weights[slot] * own / max(whole, 1e-300)
        for rank in range(ranks):
            other = summary.neighbours[slot, rank]
            if other != slot and regions[other] >= 0:
                pull = summary.weights[other] * (1 - summary.gaps[slot, rank] / edge) ** 2
                for end, target in (slot, other), (other, slot):
                    at = starts[end + 1]
                    targets[at], flows[at] = target, summary.weights[slot] * pull / whole
                    starts[end + 1] += 1
    links = Links(starts, targets, flows, kept)
    _add_up_pairs(links, none_yet(count))
    return links


@allocating_helper
def smooth_borders(summary: Summary, links: Links, regions: Integers, labels: Integers) -> None:
    """Move each slot to the group in its region that has most of its flow, for the group's size."""
    count = summary.count
    weights, counted, flows = np.zeros(count), np.zeros(count), np.zeros(count)
    for slot in range(count):
        if labels[slot] >= 0:
            weights[labels[slot]] += summary.weights[slot]
            counted[labels[slot]] += summary.counts[slot]
    for group in range(count):  # A group without support draws nothing, and dissolves.
        supported = counted[group] >= TO_STAY * summary.support
        weights[group] = 1 / math.sqrt(weights[group]) if supported else 0.0
    for _ in range(2):
        for slot in range(count):
            best, on_border = labels[slot], False
            for at in range(links.starts[slot], links.starts[slot + 1]):
                on_border |= labels[np.uint64(links.targets[np.uint64(at)])] != best
            if not on_border:
                continue
            flows[best] = links.kept[slot]
            for at in range(links.starts[slot], links.starts[slot + 1]):
                if regions[links.targets[at]] == regions[slot]:
                    group = labels[links.targets[at]]
                    flows[group] += links.flows[at]
                    if flows[group] * weights[group] > flows[best] * weights[best]:
                        best = group
            for at in range(links.starts[slot], links.starts[slot + 1]):
                flows[labels[links.targets[at]]] = 0.0
            flows[labels[slot]] = 0.0
            labels[slot] = best
