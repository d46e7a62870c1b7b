"""The periodic work: fit the scale, group the pool, and carry the clusters' ids over."""

import numpy as np

from shoal.clustering.features.inference import infer
from shoal.clustering.features.scale import choose_metric, fit_scale, inference_is_due
from shoal.clustering.grouping.adaptive import group_adaptively
from shoal.clustering.grouping.leaders import group_leaders
from shoal.clustering.model import Model, State, allow_norms
from shoal.clustering.online import refresh
from shoal.clustering.online.gaps import renew_stand_ins
from shoal.clustering.online.pool import allow_blocks
from shoal.clustering.online.summarise import summarise
from shoal.clustering.online.workspace import Workspace, workspace_for
from shoal.clustering.outliers.limits import set_limits
from shoal.clustering.outliers.renewal import FIRST_RENEWAL, renew_norms
from shoal.clustering.results import Change
from shoal.clustering.rules import ADAPTIVE, AGGLOMERATIVE, LEADER
from shoal.clustering.tracking.confirmation import hold_back
from shoal.clustering.tracking.events import EventLog
from shoal.clustering.tracking.identity import apply_changes
from shoal.clustering.tracking.lineage import TENURE, adopt, trace
from shoal.clustering.tracking.pruning import prune
from shoal.clustering.tracking.schedule import schedule_next

SETTLING = 2  # rounds at the end of a file; the first holds back clusters that have only just begun
GROUPINGS = {ADAPTIVE: group_adaptively, LEADER: group_leaders, AGGLOMERATIVE: group_leaders}


def maintain(state: State, model: Model, changes: list[Change] | None, final: bool) -> None:
    workspace = workspace_for(model)
    refresh.age_pool(model, workspace)
    refit_scale(model)
    refresh.follow_scale(model, workspace)
    if model.clock.vectors >= FIRST_RENEWAL:
        allow_norms(model)
        renew_norms(model, workspace, final)
    regroup(model, workspace, state, EventLog(state, changes))


def refit_scale(model: Model) -> None:
    features, clock = model.features, model.clock
    choose_metric(features, clock.vectors)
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
        refresh.renew_costs(model, workspace, summary)
    schedule_next(model.schedule, clock, pool.capacity, pool.weight, changes == 0)
