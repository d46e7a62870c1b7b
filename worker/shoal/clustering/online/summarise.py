"""Describe the pool to the grouping."""

import math

import numpy as np

from shoal.clustering.arrays import Singles, aligned
from shoal.clustering.compiler.jit import helper, kernel
from shoal.clustering.features.evidence import weigh_evidence
from shoal.clustering.features.inference import compared
from shoal.clustering.features.state import LOG, has_embeddings
from shoal.clustering.grouping.summary import Summary, new_summary
from shoal.clustering.model import Model
from shoal.clustering.online.pool import RECENT, mean_age, recent_share
from shoal.clustering.online.search.index import TILE
from shoal.clustering.online.search.neighbours import NEIGHBOURS, find_neighbours
from shoal.clustering.online.workspace import Workspace, per_thread
from shoal.clustering.tracking.lineage import number_clusters

SUPPORT = 5.0  # the least weight of a cluster, unless the horizon is under 100 vectors
# A cluster of `adaptive` also needs this share of the recent weight. Among thousands of vectors,
# a few are close together by chance, or are near copies.
LEAST_SHARE = 0.002
LEAST_OF_AVERAGE = 0.03  # or, where their number is given, this share of an average one
LEAST_INDEPENDENCE = 0.1
FIRST_CLUSTER = 50  # vectors, unless the stream has ended
# In a small pool, all of a slot's neighbours would reach across several clusters. So this many
# count, and one more for so many slots.
FEWEST_RANKS, SLOTS_PER_RANK = 8, 6


@per_thread
def _buffers(capacity: int) -> tuple[Summary, Singles, Singles]:
    summary = new_summary(np.zeros((0, 0), np.float32), capacity, NEIGHBOURS)
    slots = capacity + TILE
    return summary, aligned(slots, np.float32), aligned(slots * NEIGHBOURS, np.float32)


def summarise(model: Model, workspace: Workspace) -> Summary:
    """The summary is good until this thread's next one."""
    summary, offsets, keys = _buffers()(model.pool.capacity)
    if summary.points is not workspace.index.points:
        summary.points, summary.spans = workspace.index.points, np.zeros(model.pool.width)
    _fill(model, workspace, summary, offsets, keys)
    return summary


@helper
def _measure_spans(model: Model, summary: Summary) -> None:
    scale, summary.dimensions = model.features.scale, 0
    for j in range(len(summary.spans)):
        summary.spans[j] = 0.0
        if j < model.pool.dimensions and scale.origin_low[j] == scale.origin_high[j]:
            feature, summary.dimensions = model.features.each[j], summary.dimensions + 1
            if scale.log_gain[j] > 0:
                span = compared(feature.high, feature.knee) - compared(feature.low, feature.knee)
                summary.spans[j] = span * scale.log_gain[j] / math.log(2)
            elif feature.kind <= LOG and feature.low < feature.high and not model.features.cosine:
                summary.spans[j] = (feature.high - feature.low) * scale.stretch[j]
    summary.dimensions = max(summary.dimensions, 1)


@kernel
def _fill(
    model: Model, workspace: Workspace, summary: Summary, offsets: Singles, keys: Singles
) -> None:
    rules, pool, clock, index = model.rules, model.pool, model.clock, workspace.index
    for slot in range(len(offsets)):
        offsets[slot] = np.inf
    for slot in range(pool.top):
        micro = pool.micro[slot]
        summary.weights[slot], summary.scatters[slot] = micro.weight, micro.scatter
        offsets[slot] = index.vacancy[slot] + micro.scatter * rules.summarises
    find_neighbours(index, workspace.block, offsets, keys, summary.neighbours, summary.gaps)
    if rules.summarises:
        weigh_evidence(pool, model.features.scale, summary.gaps, rules.by_range, summary.weights)

    summary.settled = clock.age > 1 or clock.vectors > RECENT
    usual_age = mean_age(pool, clock.vectors)
    summary.count, summary.weight, distinct = pool.top, 0.0, 1e-300
    for slot in range(pool.top):
        micro, weight = pool.micro[slot], summary.weights[slot]
        summary.counts[slot] = weight
        summary.ages[slot] = (clock.vectors - micro.mean_row) / usual_age
        distinct += micro.distinct_weight if weight > 0 else 0.0
        if rules.summarises:
            summary.weights[slot] *= recent_share(pool, slot, clock.vectors)
        summary.weight += summary.weights[slot]
        repeats = micro.weight / weight if weight > 0 else 1.0
        summary.inverse_effective_counts[slot] = min(micro.inverse_effective_count * repeats, 1.0)
    known = number_clusters(pool.micro[: pool.top], summary.previous)
    summary.too_early = model.schedule.maintained < clock.vectors < FIRST_CLUSTER and not known
    slots = pool.used if rules.compact else pool.capacity
    summary.ranks = min(FEWEST_RANKS + slots // SLOTS_PER_RANK, NEIGHBOURS)
    _measure_spans(model, summary)
    final_weight = pool.weight / -math.expm1(-clock.age) if clock.age > 0 else math.inf
    summary.support = min(SUPPORT, max(2.0, final_weight / 20))
    if rules.summarises:
        share = LEAST_OF_AVERAGE / rules.clusters if rules.clusters else LEAST_SHARE
        summary.support = max(summary.support, share * summary.weight)
    summary.discarded = pool.discarded * summary.weight / pool.weight
    summary.embeddings = has_embeddings(model.features)
    # That is the share of the information that a series with this autocorrelation has.
    following = min(pool.followers / distinct, 1.0)
    summary.independence = max((1 - following) / (1 + following), LEAST_INDEPENDENCE)
    summary.wanted = rules.clusters
    summary.radius, summary.lists_all = rules.radius, rules.lists_all
