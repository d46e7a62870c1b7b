"""A stored model as plain data: named numbers and arrays, each with its type and its range.

This is the schema of format 2, and it is independent of how a model is laid out in memory.
Compiled code checks no bounds, so all that is read must pass `validate` first.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.settings import OWN_SQUARES_UP_TO, ClusteringSettings
from shoal.errors import StateError

_INF = math.inf
_COUNT = 2**62
_PLACE = 1e110  # the limit on values, with room for distances over many dimensions
_WEIGHT = 1e30


class Stored(NamedTuple):
    """`columns` is 0 for a model that has learned nothing, which has no numbers or arrays."""

    settings: ClusteringSettings
    first_id: int
    columns: int
    names: tuple[str, ...] | None
    numbers: dict[str, int | float | bool]
    arrays: dict[str, NDArray[Any]]
    category_texts: dict[float, str]


class Array(NamedTuple):
    """The first axis has any length that the arrays with the same name for it agree on."""

    type: str
    axes: tuple[str | int, ...]
    low: float
    high: float


NUMBERS: dict[str, tuple[type, float, float]] = {
    "next_id": (int, 0, _COUNT),
    "outliers": (int, 0, _COUNT),
    "clock.vectors": (int, 0, _COUNT),
    "clock.age": (float, 0, 1e18),
    "clock.gain": (float, 1, _WEIGHT),
    "clock.time": (float, -_PLACE, _PLACE),
    "clock.trusted_time": (float, -_INF, _PLACE),
    "clock.abandoned_time": (float, -_INF, _PLACE),
    "clock.patience": (float, -_WEIGHT, _WEIGHT),
    "clock.stamped": (int, 0, _COUNT),
    "clock.spare_age": (float, 0, 1),
    "clock.standstill": (int, 0, _COUNT // 2),
    "clock.longest_standstill": (int, 0, _COUNT // 2),
    "schedule.due": (int, 0, _COUNT),
    "schedule.due_age": (float, 0, 1e19),
    "schedule.maintained": (int, 0, _COUNT),
    "schedule.maintained_age": (float, 0, 1e18),
    "schedule.surprises": (int, 0, _COUNT),
    "schedule.surprise_rate": (float, 0, _WEIGHT),
    "features.metric": (int, 0, 2),  # auto, euclidean, cosine
    "features.cosine": (bool, 0, 1),
    "features.unit_vectors": (int, 0, _COUNT),
    "features.missing_readings": (int, 0, _COUNT),
    "features.fresh": (int, 0, _COUNT),
    "features.next_sampled": (int, 0, _COUNT),
    "features.first_inference": (int, 0, _COUNT),
    "pool.has_gaps": (bool, 0, 1),
    "pool.weight": (float, 0, _WEIGHT),
    "pool.discarded": (float, 0, _WEIGHT),
    "pool.followers": (float, 0, _WEIGHT),
    "pool.pruned": (int, 0, _COUNT),
    "pool.radius": (float, 0, _WEIGHT),
    "pool.in_blocks": (bool, 0, 1),
    "pool.bound_features": (int, 0, _COUNT),
}


def _each(
    prefix: str, axes: tuple[str, ...], **kinds: tuple[str, float, float]
) -> dict[str, Array]:
    return {f"{prefix}.{name}": Array(k[0], axes, k[1], k[2]) for name, k in kinds.items()}


_VALUE = "<f8", -_PLACE, _PLACE
_WEIGHTS, _SIZE, _COUNTS = ("<f8", 0, _WEIGHT), ("<f8", 0, _INF), ("<i8", 0, _COUNT)

ARRAYS: dict[str, Array] = {
    "clock.stamps": Array("<f8", (8,), -_PLACE, _PLACE),
    **_each(
        "micro",
        ("slots",),
        weight=_WEIGHTS,
        distinct_weight=_WEIGHTS,
        peak_weight=_WEIGHTS,
        scatter=("<f8", 0, 1e33),
        spread=("<f8", 0, _PLACE**2),
        inverse_effective_count=("<f8", 0, 1 + 1e-9),
        first_seen=_VALUE,
        last_seen=_VALUE,
        first_row=_COUNTS,
        last_row=_COUNTS,
        last_age=_WEIGHTS,
        cluster=("<i8", -1, _COUNT),
        cluster_first_seen=_VALUE,
        mean_row=("<f8", 0, _COUNT),
        unfamiliar=("|u1", 0, 255),
        joined_row=_COUNTS,
        reach=_SIZE,
        limit=_SIZE,
        partner=("<i2", -1, 4095),
    ),
    "micro.examples": Array("<i8", ("slots", 3), -1, _INF),
    "pool.costs": Array("<f4", ("slots",), 0, _INF),
    "pool.hashes": Array("<f4", ("slots", 16), 0, 2**24),
    "pool.means": Array("<f8", ("slots", "dimensions"), -_PLACE, _PLACE),
    "pool.squares": Array("<f8", ("square_rows", "dimensions"), 0, 1e280),
    "pool.read_weights": Array("<f8", ("read_rows", "dimensions"), 0, _WEIGHT),
    "pool.lagging": Array("<i2", (16,), -1, 4095),
    "pool.lagging_points": Array("<f4", ("lagging", "dimensions"), -1e22, 1e22),
    **_each("tally", ("slots", "tallies"), code=("<f8", 0, 1), weight=_WEIGHTS),
    **_each(
        "feature",
        ("dimensions",),
        unrelated=("|u1", 0, 1),
        levels=("<i2", 0, 2**15 - 1),
        far_below=("|u1", 0, 1),
        far_above=("|u1", 0, 1),
        usual_low=("<f8", -_PLACE, _INF),
        usual_high=("<f8", -_INF, _PLACE),
        low=("<f8", -_PLACE, _INF),
        high=("<f8", -_INF, _PLACE),
        lowest=("<f8", -_PLACE, _INF),
        highest=("<f8", -_INF, _PLACE),
        recent_low=("<f8", -_PLACE, _INF),
        recent_high=("<f8", -_INF, _PLACE),
        knee=("<f8", 0, _PLACE),
        step=("<f8", 0, _PLACE),
        readings=("<i4", 0, 2**30),
        gap=("<i4", 0, 2**30),
        longest_gap=("<i4", 0, 2**30),
    ),
    **_each(
        "scale",
        ("dimensions",),
        origin_low=("<f8", -_INF, _PLACE),
        origin_high=("<f8", -_PLACE, _INF),
        stretch=("<f8", 1e-120, 1e120),
        log_gain=("<f4", 0, 1e10),
        steps=("<f8", 0, _PLACE),
    ),
    "features.sample": Array("<f8", ("sampled", "columns"), -_PLACE, _PLACE),  # or NaN
    **_each("expired", ("expired",), id=_COUNTS, first_seen=_VALUE, radius=("<f8", 0, _PLACE)),
    **_each(
        "norms",
        ("norms",),
        renewed=_COUNTS,
        renewed_age=_WEIGHTS,
        sampled=_COUNTS,
        stride=("<i8", 1, 2**30),
        unusual=("<f8", 1e-9, _INF),
        farthest=("<f8", 1e-9, _INF),
    ),
    "norms.sample": Array("<f4", ("distances", 2), 0, 2e37),
    "norms.strangest": Array("<f8", ("strangest", 13), -_PLACE, _PLACE),
    **_each("reference", ("references",), median=_SIZE, high=_SIZE, limit=_SIZE),
    **_each(
        "reference",
        ("references", "dimensions"),
        origin_low=("<f8", -_INF, _PLACE),
        origin_high=("<f8", -_PLACE, _INF),
        stretch=("<f8", 1e-120, 1e120),
        log_gain=("<f4", 0, 1e10),
    ),
    "reference.prototypes": Array("<f4", ("references", "dimensions", 64), -1e22, 1e22),
    "reference.scatters": Array("<f4", ("references", 64), 0, 2e30),
    **_each("disputes", ("disputes",), id=_COUNTS, since=_COUNTS),
    "expired.center": Array("<f8", ("expired", "dimensions"), -_PLACE, _PLACE),
}


def with_own_squares(shared: NDArray[Any], totals: NDArray[Any]) -> NDArray[Any]:
    """The rows of `pool.squares`, from each feature's sum of squares and each slot's."""
    if len(shared) > OWN_SQUARES_UP_TO:
        return shared[None]
    return np.outer(totals, shared / shared.sum() if shared.sum() > 0 else shared)


def corrupt(cause: object) -> StateError:
    return StateError(f"the stored model is corrupt: {cause}")


def validate(stored: Stored, lengths: dict[str | int, int]) -> None:
    """Check each value's type and range. `lengths` has those of some axes, and gains the rest."""
    if stored.numbers.keys() != NUMBERS.keys() or stored.arrays.keys() != ARRAYS.keys():
        raise corrupt("it has other parts than its format")
    for name, (kind, low, high) in NUMBERS.items():
        if type(stored.numbers[name]) is not kind or not low <= stored.numbers[name] <= high:
            raise corrupt(f"{name} is out of range")
    for name, (_, axes, low, high) in ARRAYS.items():
        array = stored.arrays[name]
        wanted = [
            axis if isinstance(axis, int) else lengths.setdefault(axis, length)
            for axis, length in zip(axes, array.shape, strict=False)
        ]
        if array.ndim != len(axes) or list(array.shape) != wanted:
            raise corrupt(f"{name} has the wrong shape")
        if name == "features.sample":
            array = array[~np.isnan(array)]
        if array.size and not low <= array.min() <= array.max() <= high:
            raise corrupt(f"{name} is out of range")
