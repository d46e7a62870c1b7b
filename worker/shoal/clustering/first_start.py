"""Compile all compiled code now, or load it from the cache, so that no record has to wait for it.

With an empty cache, a second process compiles the maintenance while this one compiles the loops.
"""

import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np

from shoal.clustering import batches
from shoal.clustering.clusterer import Clusterer
from shoal.clustering.compiler import cache
from shoal.clustering.features.layout import layout_for
from shoal.clustering.grouping import adaptive
from shoal.clustering.groups.clusterer import GroupedClusterer
from shoal.clustering.maintenance import maintain
from shoal.clustering.model import State
from shoal.clustering.outliers.renewal import FIRST_RENEWAL
from shoal.clustering.settings import checked_settings


def compile_maintenance() -> None:
    """First what the other process needs as soon as it has its loop."""
    for algorithm, vectors in ("agglomerative", 1), ("adaptive", FIRST_RENEWAL):
        state = State(checked_settings({"algorithm": algorithm}))
        model = batches.adopt(state, layout_for(state.settings, 1, None))
        model.pool.micro["weight"] = model.pool.used = model.pool.top = 1
        model.clock.vectors = vectors
        maintain(state, model, None, final=True)


def _use(algorithm: str, **settings: int) -> None:
    rows = np.ma.masked_equal(np.tile(np.eye(3, dtype=np.float32), (4, 1)) + 1, 2)
    model = (
        Clusterer(algorithm=algorithm, **settings).partial_fit(rows.data[:6]).partial_fit(rows[6:])
    )
    for use in model.settle, model.snapshot, model.stats, model.to_bytes:
        use()
    model.predict(rows)


def warm_up() -> None:
    with ExitStack() as helpers:
        if cache.awaits(adaptive.__file__) and (os.cpu_count() or 1) > 1:
            # If that fails, this process compiles what is left.
            code = f"import {__name__} as it; it.compile_maintenance()"
            command = [sys.executable, "-P", "-c", code]
            helpers.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        _use("agglomerative", cut_percentile=0)
        _use("leader")
    Clusterer().partial_fit(np.eye(FIRST_RENEWAL)).settle()


def warm_up_groups() -> None:
    GroupedClusterer.from_bytes(GroupedClusterer().partial_fit([[0.0]], [""]).to_bytes())
