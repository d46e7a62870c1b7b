"""Between a model in memory and its stored form."""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import LANES
from shoal.clustering.features.layout import Layout, layout_for
from shoal.clustering.features.state import COSINE
from shoal.clustering.model import Expired, Model, State, allow_norms, new_model
from shoal.clustering.online.pool import allocate, allow_blocks, allow_gaps
from shoal.clustering.outliers.state import FIRST_REASON
from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.clustering.storage.axes import arrays_in_use, axis_lengths, owner_of
from shoal.clustering.storage.schema import (
    ARRAYS,
    NUMBERS,
    Stored,
    corrupt,
    validate_arrays,
    validate_numbers,
)
from shoal.clustering.tracking.identity import REMEMBERED

_read_numbers = attrgetter(*NUMBERS)


def counted_texts(state: State) -> dict[float, str]:
    """The category values that a micro-cluster still counts, or an outlier's reason names."""
    if not (state.model and state.category_texts):
        return {}
    pool, norms = state.model.pool, state.model.norms
    tallies = pool.tallies[pool.micro["weight"] > 0]
    codes = np.unique(tallies["code"][tallies["weight"] > 0]).tolist()
    codes += norms.strangest[: norms.kept, FIRST_REASON:].ravel().tolist()
    return {code: state.category_texts[code] for code in codes if code in state.category_texts}


def stored_history(state: State, dimensions: int) -> dict[str, NDArray[Any]]:
    arrays = {
        f"expired.{field}": np.array([getattr(each, field) for each in state.expired])
        for field in Expired._fields
    }
    arrays["expired.center"] = arrays["expired.center"].reshape(-1, dimensions)
    arrays["disputes.id"] = np.array(list(state.disputes))
    arrays["disputes.since"] = np.array(list(state.disputes.values()))
    return arrays


def restore_history(state: State, arrays: dict[str, NDArray[Any]]) -> None:
    remembered = (arrays[f"expired.{field}"].tolist() for field in Expired._fields[:-1])
    state.expired = list(map(Expired, *remembered, arrays["expired.center"].copy()))
    disputed, since = arrays["disputes.id"].tolist(), arrays["disputes.since"].tolist()
    state.disputes = dict(zip(disputed, since, strict=True))


def to_stored(state: State) -> Stored:
    """Its arrays are views of the model's."""
    model, layout = state.model, state.layout
    if not (model and layout):
        return Stored(state.settings, state.first_id, 0, None, {}, {}, {})
    arrays = arrays_in_use(model) | stored_history(state, layout.dimensions)
    numbers = dict(zip(NUMBERS, _read_numbers(model), strict=True))
    texts = counted_texts(state)
    return Stored(
        state.settings, state.first_id, layout.columns, layout.names, numbers, arrays, texts
    )


def stored_layout(stored: Stored) -> Layout:
    if stored.columns > MAX_DIMENSIONS or len(stored.names or ()) not in (0, stored.columns):
        raise corrupt("its columns do not fit")
    return layout_for(stored.settings, stored.columns, stored.names)


def check_consistency(state: State, model: Model) -> None:
    """Of a model whose values are each in their range."""
    pool, features, norms = model.pool, model.features, model.norms
    micro, lagging, knees = pool.micro[: pool.top], pool.lagging.tolist(), features.each["knee"]
    used, clusters, scale = micro["weight"] > 0, micro["cluster"], features.scale
    ids = [*clusters.tolist(), *(each.id for each in state.expired)]
    tallies = pool.tallies[: pool.top]
    codes = tallies["code"][used[:, None] & (tallies["weight"] > 0)] if tallies.size else ()
    references = norms.active, norms.pending
    checks = {
        "slots": np.count_nonzero(used) == pool.used,
        "lagging slots": max(lagging) < pool.top and pool.lagged == LANES - lagging.count(-1),
        "blocks": model.rules.summarises if pool.in_blocks else not pool.lagged,
        "grid": pool.in_blocks or not pool.grid_density,
        "partners": not np.count_nonzero(used & (micro["partner"] >= pool.top)),
        "members": not np.count_nonzero((clusters >= 0) > (used & (micro["limit"] > 0))),
        "ids": max(ids, default=-1) < model.next_id and len(state.expired) <= REMEMBERED,
        "sample": not (features.sampled and features.metric == COSINE),
        "knees": not any(0 < knee < 1e-100 for knee in knees.tolist()),
        "origins": not np.count_nonzero(scale.origin_low > scale.origin_high),
        "categories": all(code in state.category_texts for code in codes),
        "norms": bool(norms.active.count) == bool(norms.pending.count),
        "limits": all(each.median <= each.high <= each.limit for each in references),
    }
    for name, holds in checks.items():
        if not holds:
            raise corrupt(f"its {name} do not fit the rest")


def fill_model(model: Model, stored: Stored) -> None:
    """Copy a stored model into one with its settings. Arrays that are too small are replaced."""
    validate_numbers(stored.numbers)
    pool, features = model.pool, model.features
    allow_norms(model)
    for name, value in stored.numbers.items():
        setattr(*owner_of(model, name), value)
    validate_arrays(stored.arrays, ARRAYS, axis_lengths(model))
    allocate(pool, min(pool.top, pool.capacity))
    if pool.has_gaps:
        allow_gaps(pool)
    if pool.in_blocks or stored.arrays["pool.lagging"].max() >= 0:
        allow_blocks(pool)
    if len(features.sample) < features.sampled:
        features.sample = np.zeros((features.sampled, features.columns))
    for name, view in arrays_in_use(model).items():
        if view.shape != stored.arrays[name].shape:
            raise corrupt(f"its {name} do not fit its settings")
        view[...] = stored.arrays[name]


def from_stored(stored: Stored) -> State:
    state = State(stored.settings, stored.first_id)
    if stored.columns:
        state.layout, state.category_texts = stored_layout(stored), dict(stored.category_texts)
        state.model = new_model(stored.settings, state.layout, stored.first_id)
        fill_model(state.model, stored)
        restore_history(state, stored.arrays)
        check_consistency(state, state.model)
    return state
