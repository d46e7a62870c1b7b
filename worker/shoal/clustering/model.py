"""What a model consists of. All of it is stored, and it grows with what has been seen."""

import itertools
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from shoal.clustering.arrays import Floats
from shoal.clustering.compiler.jit import inlined
from shoal.clustering.compiler.structs import struct
from shoal.clustering.features.layout import Layout
from shoal.clustering.features.state import Features, grow_sample, new_features, sample_is_full
from shoal.clustering.online.clock import Clock, new_clock
from shoal.clustering.online.pool import Pool, allocate, new_pool, pool_is_full
from shoal.clustering.outliers.state import NO_NORMS, Norms, new_norms
from shoal.clustering.rules import Rules, rules_for
from shoal.clustering.settings import ClusteringSettings
from shoal.clustering.tracking.schedule import Schedule

_serials = itertools.count(1)


@struct
class Model:
    """The part of the state that compiled code works on."""

    rules: Rules
    clock: Clock
    features: Features
    pool: Pool
    schedule: Schedule
    norms: Norms
    next_id: int
    outliers: int = 0
    # These two are not stored. They tell whether a workspace's index is still of this model.
    serial: Final[int]
    indexed_by: int = 0


class Expired(NamedTuple):
    """What is remembered of a cluster, in case it returns."""

    id: int
    first_seen: float
    radius: float
    center: Floats


@dataclass(slots=True, eq=False)
class State:
    """`layout` and `model` are None until the first vector. Ids then start at `first_id`."""

    settings: ClusteringSettings
    first_id: int = 0
    group: str | None = None  # whose model it is, if it is one of many
    layout: Layout | None = None
    model: Model | None = None
    expired: list[Expired] = field(default_factory=list)
    disputes: dict[int, int] = field(default_factory=dict)  # see `tracking.confirmation`
    category_texts: dict[float, str] = field(default_factory=dict)  # by code


def new_model(settings: ClusteringSettings, layout: Layout, first_id: int) -> Model:
    return Model(
        rules=rules_for(settings),
        clock=new_clock(),
        features=new_features(settings, layout),
        pool=new_pool(
            settings.capacity_for(layout.dimensions), layout.dimensions, len(layout.categories)
        ),
        schedule=Schedule(),
        norms=NO_NORMS,
        next_id=first_id,
        serial=next(_serials),
    )


def allow_norms(model: Model) -> None:
    if model.norms is NO_NORMS:
        model.norms = new_norms(model.pool.dimensions * model.rules.summarises)


@inlined
def needs_room(model: Model) -> bool:
    return pool_is_full(model.pool) or sample_is_full(model.features)


def make_room(model: Model) -> None:
    """Compiled code cannot grow an array, so it stops when the next vector may not fit."""
    pool = model.pool
    if pool.used == len(pool.micro):
        allocate(pool, min(4 * pool.used, pool.capacity))
    grow_sample(model.features)
