"""Between a model in memory and its stored form."""

from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.features.layout import Layout, layout_for
from shoal.clustering.features.state import COSINE, SAMPLE
from shoal.clustering.model import Expired, Model, State, new_model
from shoal.clustering.online.pool import TALLIED, allocate, allow_blocks, allow_gaps
from shoal.clustering.online.search.index import tiled_features
from shoal.clustering.outliers.state import FIRST_REASON
from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.clustering.storage.norms import restore_norms, stored_norms
from shoal.clustering.storage.schema import ARRAYS, NUMBERS, Stored, corrupt, validate
from shoal.clustering.tracking.identity import REMEMBERED

_read_numbers = attrgetter(*NUMBERS)


@cache
def _names(prefix: str) -> list[tuple[str, str]]:
    return [(name, name.partition(".")[2]) for name in ARRAYS if name.startswith(f"{prefix}.")]


def _views(model: Model) -> dict[str, NDArray[Any]]:
    """Where in memory each stored array is, for those that are kept as they are stored."""
    pool, features, top, width = model.pool, model.features, model.pool.top, model.pool.dimensions
    micro, tallies = pool.micro[:top].view(np.ndarray), pool.tallies[:top]
    own = {"recent_low": features.recent_low[:width], "recent_high": features.recent_high[:width]}
    return {
        "clock.stamps": model.clock.stamps,
        **{name: micro[field] for name, field in _names("micro")},
        **{name: tallies[field] for name, field in _names("tally")},
        **{name: own[f] if f in own else features.each[f] for name, f in _names("feature")},
        **{name: getattr(features.scale, field)[:width] for name, field in _names("scale")},
        "pool.costs": pool.costs[:top],
        "pool.hashes": pool.hashes[:top],
        "pool.means": pool.means[:top, :width],
        "pool.squares": pool.squares[: 1 if pool.shares_squares else top, :width],
        "pool.read_weights": pool.read_weights[: top if pool.has_gaps else 0, :width],
        "pool.lagging": pool.lagging,
        "features.sample": features.sample[: features.sampled],
    }


def counted_texts(state: State) -> dict[float, str]:
    """The category values that a micro-cluster still counts, or an outlier's reason names."""
    if not (state.model and state.category_texts):
        return {}
    pool = state.model.pool
    tallies = pool.tallies[pool.micro["weight"] > 0]
    codes = np.unique(tallies["code"][tallies["weight"] > 0]).tolist()
    codes += state.model.norms.strangest[:, FIRST_REASON:].ravel().tolist()
    return {code: state.category_texts[code] for code in codes if code in state.category_texts}


def to_stored(state: State) -> Stored:
    model, layout = state.model, state.layout
    if not (model and layout):
        return Stored(state.settings, state.first_id, 0, None, {}, {}, {})
    pool, arrays = model.pool, _views(model) | stored_norms(model, layout.dimensions)
    lanes = np.flatnonzero(pool.lagging >= 0)
    arrays["pool.lagging_points"] = pool.lagging_points[lanes, : pool.dimensions]
    for name, field in _names("expired"):
        arrays[name] = np.array([getattr(each, field) for each in state.expired])
    arrays["expired.center"] = arrays["expired.center"].reshape(-1, pool.dimensions)
    arrays["disputes.id"] = np.array(list(state.disputes))
    arrays["disputes.since"] = np.array(list(state.disputes.values()))
    numbers = dict(zip(NUMBERS, _read_numbers(model), strict=True))
    texts = counted_texts(state)
    return Stored(
        state.settings, state.first_id, layout.columns, layout.names, numbers, arrays, texts
    )


def stored_layout(stored: Stored) -> Layout:
    if stored.columns > MAX_DIMENSIONS or len(stored.names or ()) not in (0, stored.columns):
        raise corrupt("its columns do not fit")
    return layout_for(stored.settings, stored.columns, stored.names)


def _check_consistency(stored: Stored, model: Model, lengths: dict[str | int, int]) -> None:
    numbers, arrays, slots = stored.numbers, stored.arrays, lengths["slots"]
    used, member = arrays["micro.weight"] > 0, arrays["micro.cluster"] >= 0
    lagging, counted = arrays["pool.lagging"], used[:, None] & (arrays["tally.weight"] > 0)
    ids = max(arrays["micro.cluster"].max(initial=-1), arrays["expired.id"].max(initial=-1))
    checks = {
        "slots": slots <= model.pool.capacity,
        "squares": lengths["square_rows"] == (1 if model.pool.shares_squares else slots),
        "read weights": lengths["read_rows"] == slots * numbers["pool.has_gaps"],
        "lagging slots": lagging.max() < slots and lengths["lagging"] == (lagging >= 0).sum(),
        "blocks": model.rules.summarises if numbers["pool.in_blocks"] else not lengths["lagging"],
        "bounds": numbers["pool.bound_features"] <= tiled_features(model.pool.dimensions),
        "partners": arrays["micro.partner"][used].max(initial=-1) < slots,
        "members": not (member & ~(used & (arrays["micro.limit"] > 0))).any(),
        "ids": ids < numbers["next_id"] and lengths["expired"] <= REMEMBERED,
        "sample": lengths["sampled"] <= SAMPLE * (numbers["features.metric"] != COSINE),
        "knees": not ((arrays["feature.knee"] > 0) & (arrays["feature.knee"] < 1e-100)).any(),
        "origins": (arrays["scale.origin_low"] <= arrays["scale.origin_high"]).all(),
        "categories": set(arrays["tally.code"][counted].tolist()) <= stored.category_texts.keys(),
    }
    for name, holds in checks.items():
        if not holds:
            raise corrupt(f"its {name} do not fit the rest")


def from_stored(stored: Stored) -> State:
    state = State(stored.settings, stored.first_id)
    if not stored.columns:
        return state
    layout, arrays = stored_layout(stored), stored.arrays
    lengths: dict[str | int, int] = {
        "columns": layout.columns,
        "dimensions": layout.dimensions,
        "tallies": TALLIED * len(layout.categories),
    }
    validate(stored, lengths)
    model = new_model(stored.settings, layout, stored.first_id)
    _check_consistency(stored, model, lengths)

    for name, value in stored.numbers.items():
        part, _, field = name.rpartition(".")
        setattr(getattr(model, part) if part else model, field, value)
    pool, features = model.pool, model.features
    allocate(pool, lengths["slots"])
    pool.top, pool.used = lengths["slots"], int(np.count_nonzero(arrays["micro.weight"]))
    if pool.has_gaps:
        allow_gaps(pool)
    if pool.in_blocks:
        allow_blocks(pool)
        lanes = np.flatnonzero(arrays["pool.lagging"] >= 0)
        pool.lagging_points[lanes, : pool.dimensions] = arrays["pool.lagging_points"]
    features.sample = np.zeros((lengths["sampled"], layout.columns))
    features.sampled = lengths["sampled"]
    for name, view in _views(model).items():
        view[...] = arrays[name]
    points = (arrays["scale.origin_low"] == arrays["scale.origin_high"]).all()
    features.scale.linear = bool(points and not arrays["scale.log_gain"].any())
    features.scale.any_step = bool(arrays["scale.steps"].any())

    restore_norms(model, arrays)

    remembered = (arrays[f"expired.{field}"].tolist() for field in Expired._fields[:-1])
    state.expired = list(map(Expired, *remembered, arrays["expired.center"].copy()))
    disputed, since = arrays["disputes.id"].tolist(), arrays["disputes.since"].tolist()
    state.disputes = dict(zip(disputed, since, strict=True))
    state.layout, state.model, state.category_texts = layout, model, dict(stored.category_texts)
    return state
