"""The search index and scratch space. They are rebuilt and never stored.

A thread has one workspace for all its models of a shape, so a model costs only its state, and two
threads never write to the same scratch.
"""

import itertools
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Final, ParamSpec, TypeVar

import numpy as np

from shoal.clustering.arrays import LANES, Floats, Integers, Shorts, SingleRows, Singles, aligned
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.compiler.structs import struct
from shoal.clustering.model import Model
from shoal.clustering.online.pool import Pool, allow_gaps, new_pool
from shoal.clustering.online.search.blocks import Block, new_block
from shoal.clustering.online.search.cores import Cores, new_cores
from shoal.clustering.online.search.index import Index, new_index, rebuild
from shoal.clustering.outliers.state import PROTOTYPES

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SHAPES_KEPT = 4
_serials = itertools.count(1)


@struct
class Workspace:
    index: Index
    block: Block
    cores: Cores
    vector: Floats  # the one that is being learned or labelled
    read: Floats  # the weight of each of its readings, if there are gaps
    point: SingleRows  # its coordinates in the reference
    remoteness: Singles  # from each prototype
    prototypes: SingleRows  # those of the active reference, row by row
    nearest_prototypes: Shorts  # a guess for each slot
    parts: Floats  # of an outlier's distance, in each dimension
    lane_rows: Integers  # the rows that a block is labelling
    old_estimates: Floats  # of each slot's scatter, before the scale changes
    new_estimates: Floats
    # When a cluster loses its last micro-cluster, this holds a copy for the event.
    departed: Pool
    has_prototypes: bool = False
    heir: int = -1  # the cluster that took it, or -1
    serial: Final[int]
    model_serial: int = 0


def per_thread(make: Callable[Arguments, Result]) -> Callable[[], Callable[Arguments, Result]]:
    """`per_thread(make)()` is `make`, with this thread's last few results cached."""
    local = threading.local()

    def cached() -> Callable[Arguments, Result]:
        try:
            return local.make  # type: ignore[no-any-return]
        except AttributeError:
            local.make = lru_cache(_SHAPES_KEPT)(make)
            return cached()

    return cached


@per_thread
def _workspaces(dimensions: int, capacity: int, categories: int) -> Workspace:
    index, departed = new_index(dimensions, capacity), new_pool(1, dimensions, categories)
    allow_gaps(departed)
    return Workspace(
        index=index,
        block=new_block(index),
        cores=new_cores(index),
        vector=aligned(index.width, np.float64),
        read=aligned(index.width, np.float64),
        point=aligned((1, index.width), np.float32),
        remoteness=aligned(PROTOTYPES, np.float32),
        prototypes=aligned((PROTOTYPES, index.width), np.float32),
        nearest_prototypes=np.zeros(capacity, np.int16),
        parts=np.zeros(dimensions),
        lane_rows=np.zeros(LANES, np.int64),
        old_estimates=np.zeros(capacity),
        new_estimates=np.zeros(capacity),
        departed=departed,
        serial=next(_serials),
    )


@kernel
def load_index(model: Model, workspace: Workspace) -> None:
    rebuild(workspace.index, model.pool, model.features.scale)
    workspace.has_prototypes = False
    workspace.model_serial, model.indexed_by = model.serial, workspace.serial


def workspace_for(model: Model) -> Workspace:
    """This thread's workspace, holding the model's index. The caller has the model to itself."""
    pool = model.pool
    workspace = _workspaces()(pool.dimensions, pool.capacity, len(model.features.categories))
    if workspace.model_serial != model.serial or model.indexed_by != workspace.serial:
        load_index(model, workspace)
    return workspace
