"""Compile all compiled code now, or load it from the cache, so that no record has to wait for it.

With an empty cache, a second process compiles the maintenance while this one compiles the loops.
"""

import os
import subprocess
import sys

import numpy as np

from shoal.clustering import batches
from shoal.clustering.clusterer import Clusterer
from shoal.clustering.compiler import cache
from shoal.clustering.features.layout import layout_for
from shoal.clustering.grouping import adaptive
from shoal.clustering.groups.clusterer import GroupedClusterer
from shoal.clustering.maintenance import maintain
from shoal.clustering.model import Model, State
from shoal.clustering.online.labelling import label_rows
from shoal.clustering.online.learning import learn_rows
from shoal.clustering.online.workspace import workspace_for
from shoal.clustering.outliers.renewal import FIRST_RENEWAL
from shoal.clustering.settings import ClusteringSettings


def _empty_model() -> tuple[State, Model]:
    state = State(ClusteringSettings())
    return state, batches.adopt(state, layout_for(state.settings, 1, None))


def _compile_loops() -> None:
    model, rows = _empty_model()[1], np.empty((0, 1))
    learn_rows(model, workspace_for(model), rows, np.empty(0), False, 0, False, *batches.NO_LABELS)
    label_rows(model, workspace_for(model), rows, False, *batches.NO_LABELS)


def compile_maintenance() -> None:
    state, model = _empty_model()
    model.pool.micro["weight"] = model.pool.used = model.pool.top = 1
    model.clock.vectors = FIRST_RENEWAL
    maintain(state, model, None, final=True)


def warm_up() -> None:
    if cache.awaits(adaptive.__file__) and (os.cpu_count() or 1) > 1:
        # If that fails, this process compiles what is left.
        code = f"import {__name__} as it; it.compile_maintenance()"
        with subprocess.Popen([sys.executable, "-P", "-c", code], stderr=subprocess.DEVNULL):
            _compile_loops()
    Clusterer(algorithm="agglomerative", cut_percentile=0).partial_fit(np.eye(3)).snapshot()
    rows = np.ma.masked_equal(np.tile(np.eye(3, dtype=np.float32), (5, 1)) + 1, 2)
    for algorithm in "adaptive", "leader":
        model = Clusterer(algorithm=algorithm).partial_fit(rows.data).partial_fit(rows)
        for use in model.settle, model.snapshot, model.stats, model.to_bytes:
            use()
        model.predict(rows)


def warm_up_groups() -> None:
    GroupedClusterer.from_bytes(GroupedClusterer().partial_fit([[0.0]], [""]).to_bytes())
