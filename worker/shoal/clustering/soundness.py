"""What a stored model must satisfy before compiled code, which checks no bounds, may use it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shoal.clustering.learning.scaling import SMALLEST_RANGE
from shoal.clustering.model import ADAPTIVE, BLOCKS, COSINE, Model, Records, Singles
from shoal.clustering.search.index import FARTHEST
from shoal.clustering.settings import MAX_MAGNITUDE
from shoal.clustering.upkeep.identity import REMEMBERED
from shoal.errors import StateError

_PLACE = 1e10 * MAX_MAGNITUDE  # with room for distances over many dimensions

Range = tuple[str, Any, float, float]  # a name, its values, the least and the most


def _status_ranges(model: Model) -> Iterator[Range]:
    status, rules = model.status[0], model.rules[0]
    for names, low, high in (
        ("vectors stamped next_id outliers missing_readings pruned unit_vectors", 0, 2**62),
        ("surprises block_end due filling_until", 0, 2**62),
        ("maintained", 0, status["vectors"]),
        ("top groups", 0, rules["capacity"]),
        ("unseen", 0, rules["dimensions"]),
        ("age due_age maintained_age discarded radius weight", 0, 1e30),
        ("gain", 1, 1e30),
        ("time stamps", -_PLACE, _PLACE),
        ("clock abandoned_clock", -np.inf, _PLACE),
        ("block", 0, BLOCKS - 1),
        ("metric", 0, COSINE),
        ("calm rounded", 0, 1),
        ("in_blocks", 0, rules["algorithm"] == ADAPTIVE),
        ("behind", -1, status["top"] - 1),
    ):
        yield from ((name, status[name], low, high) for name in names.split())


def _pool_ranges(model: Model) -> Iterator[Range]:
    status, micro = model.status[0], model.micro[:-1]
    groups = len(micro) if model.rules["lists_all"][0] else status["groups"]
    for names, low, high in (
        ("weight peak last_age", 0, 1e30),
        ("scatter", 0, 1e33),
        ("spread", 0, _PLACE**2),
        ("lumps", 0, 1 + 1e-9),
        ("since first_seen last_seen", -_PLACE, _PLACE),
        ("cluster", -1, status["next_id"] - 1),
        ("group", -1, groups - 1),
    ):
        yield from ((name, micro[name], low, high) for name in names.split())
    yield "partner", micro["partner"][micro["weight"] > 0], -1, status["top"] - 1
    yield "limit", micro["limit"][micro["cluster"] >= 0], 1e-30, np.inf
    yield "mean", model.mean, -_PLACE, _PLACE
    yield "cost", model.cost, 0, np.inf


def _feature_ranges(model: Model) -> Iterator[Range]:
    yield "origin", model.origin, -_PLACE, _PLACE
    yield "stretch", model.stretch, 1 / _PLACE, 1 / SMALLEST_RANGE
    yield "within", model.within, 0, 1e280
    yield "steps", model.steps[0], 5e-324, np.inf
    yield "steps", model.steps[1], 0, _PLACE
    for name, pairs in (("bounds", model.bounds[None]), ("extremes", model.extremes)):
        low, high = pairs[:, 0], pairs[:, 1]
        seen = (low != np.inf) | (high != -np.inf)
        yield name, [low[seen], high[seen]], -_PLACE, _PLACE


def check(model: Model, lagging: Singles, memories: Records) -> None:
    status, micro = model.status[0], model.micro[:-1]
    used, member = micro["weight"] > 0, micro["cluster"] >= 0
    ranges: list[Range] = [
        *_status_ranges(model),
        *_pool_ranges(model),
        *_feature_ranges(model),
        ("used", [status["used"], used[: status["top"]].sum()], used.sum(), used.sum()),
        ("membership", (member != (micro["group"] >= 0)) | (member & ~used), 0, 0),
        ("points", lagging, -2 * FARTHEST, 2 * FARTHEST),
        ("memories", len(memories), 0, REMEMBERED),
        ("memories", memories["id"], 0, status["next_id"] - 1),
        ("memories", [memories["first_seen"], memories["radius"]], -_PLACE, _PLACE),
        ("memories", memories["center"], -_PLACE, _PLACE),
    ]
    for name, values, low, high in ranges:
        if not np.all(np.greater_equal(values, low) & np.less_equal(values, high)):
            raise StateError(f"the stored model is corrupt: {name} is out of range")
