"""The periodic work: fit the scale, group the pool, and carry the clusters' ids over."""

import numpy as np

from shoal.clustering.features.inference import infer
from shoal.clustering.features.scale import choose_metric, fit_scale, inference_is_due
from shoal.clustering.features.state import COSINE
from shoal.clustering.grouping.adaptive import group_adaptively
from shoal.clustering.grouping.leaders import group_leaders
from shoal.clustering.model import Model, State
from shoal.clustering.online import refresh
from shoal.clustering.online.gaps import renew_stand_ins
from shoal.clustering.online.pool import allow_blocks
from shoal.clustering.online.summarise import has_embeddings, summarise
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.limits import set_limits
from shoal.clustering.outliers.renewal import renew_norms
from shoal.clustering.rules import ADAPTIVE, AGGLOMERATIVE, LEADER
from shoal.clustering.tracking.confirmation import hold_back
from shoal.clustering.tracking.events import EventLog
from shoal.clustering.tracking.identity import apply_changes
from shoal.clustering.tracking.lineage import TENURE, adopt, trace
from shoal.clustering.tracking.pruning import prune
from shoal.clustering.tracking.schedule import schedule_next

GROUPINGS = {ADAPTIVE: group_adaptively, LEADER: group_leaders, AGGLOMERATIVE: group_leaders}


def maintain(
    model: Model, workspace: Workspace, state: State, events: EventLog, final: bool
) -> None:
    refresh.age_pool(model, workspace)
    refit_scale(model)
    refresh.follow_scale(model, workspace)
    renew_norms(model, has_embeddings(model), final)
    regroup(model, workspace, state, events)


def refit_scale(model: Model) -> None:
    features, clock = model.features, model.clock
    choose_metric(features, clock.vectors)
    if features.metric == COSINE and features.sampled:
        features.sample, features.sampled, features.fresh = features.sample[:0].copy(), 0, 0
    if inference_is_due(features, clock.vectors):
        infer(features, model.rules)
    elapsed = clock.age - model.schedule.maintained_age
    fit_scale(features, model.rules, clock.vectors, model.pool.has_gaps, elapsed)


def regroup(model: Model, workspace: Workspace, state: State, events: EventLog) -> None:
    rules, pool, clock, changes = model.rules, model.pool, model.clock, 0
    if pool.has_gaps:
        renew_stand_ins(model.features, pool, workspace.index, np.empty(pool.dimensions))
    refresh.reindex(model, workspace)
    if pool.in_blocks:
        allow_blocks(pool)
    while rules.has_radius and refresh.merge_overlapping(model, workspace):
        events.add_departure(workspace)
    if pool.used:
        summary = summarise(model, workspace)
        groups, extents, borders = GROUPINGS[rules.algorithm](summary)
        prune(pool, rules, clock, model.schedule.maintained, groups)
        previous, tenure = summary.previous[: pool.top], TENURE * pool.weight
        lineage = trace(pool.micro, previous, groups, clock.vectors, tenure)
        if not (lineage.changes and rules.summarises and summary.settled) or rules.clusters:
            state.disputes.clear()
        elif hold_back(model, state.disputes, previous, groups, lineage):
            lineage = trace(pool.micro, previous, groups, clock.vectors, tenure)
        if changes := lineage.changes:
            apply_changes(model, state.expired, previous, groups, lineage, events)
        adopt(pool, groups, lineage.ids, clock.vectors)
        set_limits(
            pool.micro,
            groups,
            summary.weights,
            extents,
            borders,
            rules.radius,
            model.norms.farthest,
            clock.vectors,
        )
        refresh.renew_costs(model, workspace, summary.neighbours)
    schedule_next(model.schedule, clock, pool.capacity, pool.weight, changes == 0)
