"""A stored model under other settings than it was built with."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from shoal.clustering.features.layout import Layout
from shoal.clustering.model import Model
from shoal.clustering.online.pool import HASHES
from shoal.clustering.outliers.state import clear_norms
from shoal.clustering.rules import rules_for
from shoal.clustering.settings import ClusteringSettings, checked_settings
from shoal.clustering.storage.conversion import stored_layout
from shoal.clustering.storage.schema import Stored
from shoal.errors import StateError

FIXED_SETTINGS = ("algorithm", "metric", "scale")

_WEIGHTS = (
    "micro.weight micro.distinct_weight micro.peak_weight pool.squares pool.read_weights "
    "tally.weight"
)


def check_layout_change(old: Layout, new: Layout) -> None:
    if changed := {*old.categories} ^ {*new.categories} | {*old.ignored} - {*new.ignored}:
        raise StateError(
            f"clustering.features.{new.name(min(changed))}: in a stored model, a field cannot "
            "become a `category`, or stop being one or `ignore`"
        )


def ignore_columns(model: Model, columns: Sequence[int]) -> None:
    """An ignored column is learned as 0, so what the pool holds of it must become that."""
    pool, chosen = model.pool, list(columns)
    if pool.means[:, chosen].any():
        before = pool.squares.sum(axis=1)
        pool.means[:, chosen] = pool.squares[:, chosen] = 0
        pool.micro["spread"] *= pool.squares.sum(axis=1) / np.maximum(before, 1e-300)
        pool.lagging[:], pool.lagged, model.indexed_by = -1, 0, 0
        clear_norms(model.norms)


def with_fitting_hashes(stored: Stored) -> Stored:
    """A compact model keeps fewer of them."""
    old = stored.arrays["pool.hashes"]
    new = np.zeros((len(old), HASHES[rules_for(stored.settings).compact]), np.float32)
    new[:, : old.shape[1]] = old[:, : new.shape[1]]
    return stored._replace(arrays=stored.arrays | {"pool.hashes": new})


def _share_kept(stored: Stored, new: ClusteringSettings) -> float:
    """A shorter horizon sheds its weight at once, or every cluster would seem to fade."""
    old = stored.settings.horizon
    if isinstance(new.horizon, int) and new.horizon != old:
        return min(new.horizon / max(stored.numbers["pool.weight"], 1.0), 1.0)
    if isinstance(new.horizon, timedelta) and isinstance(old, timedelta):
        return min(new.horizon / old, 1.0)
    return 1.0


def with_settings(stored: Stored, changed: dict[str, Any]) -> Stored:
    """Raises `StateError` for a setting that cannot change. `stored` has been validated."""
    old, new = stored.settings, checked_settings(dict(stored.settings) | changed)
    result = stored._replace(settings=new)
    if not stored.columns:
        return result
    relisted = ["cut_percentile"] if rules_for(old).lists_all != rules_for(new).lists_all else []
    for key in (*FIXED_SETTINGS, *relisted):
        if getattr(old, key) != getattr(new, key):
            raise StateError(
                f"clustering.{key} is {getattr(new, key)}, but the stored model was built "
                f"with {getattr(old, key)}"
            )
    layout, slots = stored_layout(result), len(stored.arrays["micro.weight"])
    if (capacity := new.capacity_for(layout.dimensions)) < slots:
        if new.capacity:
            raise StateError(
                f"clustering.capacity is {capacity}, but the stored model has {slots} "
                "micro-clusters, and a pool can only grow"
            )
        result = stored._replace(settings=new.model_copy(update={"capacity": old.capacity}))
    check_layout_change(stored_layout(stored), layout)
    result = with_fitting_hashes(result)
    if new.clusters != old.clusters:  # The next vector brings the new number.
        result = result._replace(numbers=stored.numbers | {"schedule.due": 0})
    if (share := _share_kept(stored, new)) == 1:
        return result
    return result._replace(
        numbers=result.numbers
        | {
            k: share * stored.numbers[k]
            for k in ("pool.weight", "pool.discarded", "pool.followers")
        },
        arrays=result.arrays | {name: share * stored.arrays[name] for name in _WEIGHTS.split()},
    )
