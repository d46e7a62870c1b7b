"""A stored model as plain data: named numbers and arrays, each with its type and its range.

This is the schema of format 2, and it is independent of how a model is laid out in memory.
Compiled code checks no bounds, so all that is read must be validated first.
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
    """The length of an axis with a name follows from the numbers: see `axes`."""

    type: str
    axes: tuple[str | int, ...]
    low: float
    high: float


REFERENCES = "norms.active", "norms.pending"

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
    "clock.skipped": (int, -_COUNT, _COUNT),
    "clock.rows_per_vector": (float, 0, _WEIGHT),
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
    "features.scale.linear": (bool, 0, 1),
    "features.scale.any_step": (bool, 0, 1),
    "features.sampled": (int, 0, 128),
    "features.fresh": (int, 0, _COUNT),
    "features.next_sampled": (int, 0, _COUNT),
    "features.first_inference": (int, 0, _COUNT),
    "pool.top": (int, 0, 4096),
    "pool.used": (int, 0, 4096),
    "pool.lagged": (int, 0, 16),
    "pool.has_gaps": (bool, 0, 1),
    "pool.weight": (float, 0, _WEIGHT),
    "pool.discarded": (float, 0, _WEIGHT),
    "pool.followers": (float, 0, _WEIGHT),
    "pool.pruned": (int, 0, _COUNT),
    "pool.radius": (float, 0, _WEIGHT),
    "pool.in_blocks": (bool, 0, 1),
    "pool.grid_density": (float, 0, 1e15),
    "norms.renewed": (int, 0, _COUNT),
    "norms.renewed_age": (float, 0, _WEIGHT),
    "norms.sampled": (int, 0, _COUNT),
    "norms.stride": (int, 1, 2**30),
    "norms.unusual": (float, 1e-9, _INF),
    "norms.farthest": (float, 1e-9, _INF),
    "norms.kept": (int, 0, 8),
    **{f"{each}.count": (int, 0, 64) for each in REFERENCES},
    **{f"{each}.scale.linear": (bool, 0, 1) for each in REFERENCES},
    **{f"{each}.{n}": (float, 0, _INF) for each in REFERENCES for n in ("median", "high", "limit")},
}


def _each(
    prefix: str, axes: tuple[str, ...], **kinds: tuple[str, float, float]
) -> dict[str, Array]:
    return {f"{prefix}.{name}": Array(k[0], axes, k[1], k[2]) for name, k in kinds.items()}


_VALUE = "<f8", -_PLACE, _PLACE
_WEIGHTS, _SIZE, _COUNTS = ("<f8", 0, _WEIGHT), ("<f8", 0, _INF), ("<i8", 0, _COUNT)

_SCALE = {
    "origin_low": ("<f8", -_INF, _PLACE),
    "origin_high": ("<f8", -_PLACE, _INF),
    "stretch": ("<f8", 1e-120, 1e120),
    "log_gain": ("<f4", 0, 1e10),
}

# These are in the model's compiled part.
MODEL_ARRAYS: dict[str, Array] = {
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
    "pool.hashes": Array("<f4", ("slots", "hashes"), 0, 2**24),
    "pool.means": Array("<f8", ("slots", "dimensions"), -_PLACE, _PLACE),
    "pool.squares": Array("<f8", ("square_rows", "dimensions"), 0, 1e280),
    "pool.read_weights": Array("<f8", ("read_rows", "dimensions"), 0, _WEIGHT),
    "pool.lagging": Array("<i2", (16,), -1, 4095),
    "pool.lagging_points": Array("<f4", ("lagging", "dimensions"), -1e22, 1e22),
    "pool.grid_origin": Array("<f4", ("gridded",), -1e22, 1e22),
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
        knee=("<f8", 0, _PLACE),
        step=("<f8", 0, _PLACE),
        readings=("<i4", 0, 2**30),
        gap=("<i4", 0, 2**30),
        longest_gap=("<i4", 0, 2**30),
    ),
    "features.recent_low": Array("<f8", ("dimensions",), -_PLACE, _INF),
    "features.recent_high": Array("<f8", ("dimensions",), -_INF, _PLACE),
    **_each("features.scale", ("dimensions",), **_SCALE, steps=("<f8", 0, _PLACE)),
    "features.sample": Array("<f8", ("sampled", "columns"), -_PLACE, _PLACE),  # or NaN
    "norms.remoteness": Array("<f4", ("distances",), 0, 2e37),
    "norms.nearest": Array("<f4", ("nearest",), 0, 2e37),
    "norms.strangest": Array("<f8", ("strangest", 13), -_PLACE, _PLACE),
    **_each("norms.active.scale", ("referenced",), **_SCALE),
    "norms.active.prototypes": Array("<f4", ("referenced", "active"), -1e22, 1e22),
    "norms.active.scatters": Array("<f4", ("active",), 0, 2e30),
    **_each("norms.pending.scale", ("referenced",), **_SCALE),
    "norms.pending.prototypes": Array("<f4", ("referenced", "pending"), -1e22, 1e22),
    "norms.pending.scatters": Array("<f4", ("pending",), 0, 2e30),
}
# These are kept beside it, and have any length.
HISTORY_ARRAYS: dict[str, Array] = {
    **_each("expired", ("expired",), id=_COUNTS, first_seen=_VALUE, radius=("<f8", 0, _PLACE)),
    "expired.center": Array("<f8", ("expired", "dimensions"), -_PLACE, _PLACE),
    **_each("disputes", ("disputes",), id=_COUNTS, since=_COUNTS),
}
ARRAYS = MODEL_ARRAYS | HISTORY_ARRAYS
MAY_BE_NAN = "features.sample"


def without_norms(stored: Stored) -> Stored:
    """It will set them anew at its next maintenance."""
    numbers = {name: kind() for name, (kind, *_) in NUMBERS.items() if name.startswith("norms.")}
    infinite = "norms.unusual", "norms.farthest", *(f"{each}.limit" for each in REFERENCES)
    arrays = {
        name: np.zeros([axis if isinstance(axis, int) else 0 for axis in array.axes])
        for name, array in ARRAYS.items()
        if name.startswith("norms.")
    }
    numbers = stored.numbers | numbers | dict.fromkeys(infinite, _INF) | {"norms.stride": 1}
    return stored._replace(numbers=numbers, arrays=stored.arrays | arrays)


def with_own_squares(shared: NDArray[Any], totals: NDArray[Any]) -> NDArray[Any]:
    """The rows of `pool.squares`, from each feature's sum of squares and each slot's."""
    if len(shared) > OWN_SQUARES_UP_TO:
        return shared[None]
    return np.outer(totals, shared / shared.sum() if shared.sum() > 0 else shared)


def corrupt(cause: object) -> StateError:
    return StateError(f"the stored model is corrupt: {cause}")


def validate_numbers(numbers: dict[str, int | float | bool]) -> None:
    if numbers.keys() != NUMBERS.keys():
        raise corrupt("it has other parts than its format")
    for name, (kind, low, high) in NUMBERS.items():
        if type(numbers[name]) is not kind or not low <= numbers[name] <= high:
            raise corrupt(f"{name} is out of range")


def validate_arrays(
    arrays: dict[str, NDArray[Any]], schema: dict[str, Array], lengths: dict[str | int, int]
) -> None:
    """Check each shape and range. `lengths` has those of some axes, and gains the rest."""
    if arrays.keys() != schema.keys():
        raise corrupt("it has other parts than its format")
    for name, (_, axes, low, high) in schema.items():
        array = arrays[name]
        wanted = [
            axis if isinstance(axis, int) else lengths.setdefault(axis, length)
            for axis, length in zip(axes, array.shape, strict=False)
        ]
        if array.ndim != len(axes) or list(array.shape) != wanted:
            raise corrupt(f"{name} has the wrong shape")
        if name == MAY_BE_NAN:
            array = array[~np.isnan(array)]
        if array.size and not low <= array.min() <= array.max() <= high:
            raise corrupt(f"{name} is out of range")
