"""Python's part in learning a batch, whether it is for one model or for many groups."""

from datetime import timedelta

import numpy as np
from numpy.typing import ArrayLike

from shoal.clustering.arrays import Floats
from shoal.clustering.features.frames import Table
from shoal.clustering.features.layout import Layout
from shoal.clustering.features.rows import Rows, checked_times
from shoal.clustering.features.state import apply_settings
from shoal.clustering.maintenance import maintain
from shoal.clustering.model import Model, State, make_room, new_model
from shoal.clustering.online.learning import DUE, FULL, NEWS
from shoal.clustering.online.placing import Labels
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.report import named_reasons
from shoal.clustering.outliers.state import REASONS
from shoal.clustering.results import OUTLIER_THRESHOLD, Change, Reason
from shoal.clustering.storage.new_settings import check_layout_change, ignore_columns
from shoal.clustering.tracking.events import EventLog
from shoal.errors import InputError

Reasons = dict[int, list[Reason]]  # by row of the batch

SPARE_TEXTS = 1024  # category values that are held beyond those that are counted

_NO_FLOATS, _NO_ROWS = np.empty(0), np.empty((0, 3 * REASONS))
NO_LABELS = Labels(np.empty(0, np.int64), _NO_FLOATS, _NO_FLOATS, _NO_ROWS)


def checked(state: State, X: ArrayLike | Table) -> Rows:
    known = state.layout
    rows = Rows(X, state.settings, known)
    if known and rows.layout is not known:  # Its columns are named for the first time.
        check_layout_change(known, rows.layout)
    return rows


def seconds(state: State, rows: Rows, times: ArrayLike | None) -> Floats:
    if times is None and rows.count and isinstance(state.settings.horizon, timedelta):
        raise InputError("the horizon is a duration, so each row needs a time: pass times=")
    return checked_times(times, rows.count)


def adopt(state: State, layout: Layout) -> Model:
    """Give the state that layout, and a model if it has none."""
    if state.model:
        apply_settings(state.model.features, layout)
        ignore_columns(state.model, layout.ignored)
    state.layout = layout
    state.model = state.model or new_model(state.settings, layout, state.first_id)
    return state.model


def new_labels(rows: Rows, explained: bool) -> Labels:
    count = rows.count
    reasons = np.empty((count, 3 * REASONS)) if explained and rows.layout.names else _NO_ROWS
    return Labels(np.empty(count, np.int64), np.zeros(count), np.zeros(count), reasons)


def between(labels: Labels, start: int, stop: int) -> Labels:
    whole = not start and stop >= len(labels.clusters)
    return labels if whole else Labels._make(array[start:stop] for array in labels)


def explain(
    rows: Rows, labels: Labels, texts: dict[float, str], reasons: Reasons | None, start: int = 0
) -> None:
    if reasons is not None and len(labels.reasons):
        for row in np.flatnonzero(labels.scores > OUTLIER_THRESHOLD).tolist():
            reasons[start + row] = named_reasons(rows.layout, texts, labels.reasons[row])


def attend(
    state: State, model: Model, workspace: Workspace, why: int, changes: list[Change] | None
) -> None:
    """Do what the loop has stopped for."""
    if why & NEWS:
        events = EventLog(state, changes)
        events.add_departure(workspace)
        if model.rules.lists_all:
            events.add_newest(model.pool)
    if why & FULL:
        make_room(model)
    if why & DUE:
        maintain(state, model, changes, final=False)
