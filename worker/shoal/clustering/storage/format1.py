"""The reader of format 1, which shoal 0.1 and 0.2 wrote. The layout here must never change.

It is a JSON header and then fixed arrays, with a row for each slot of the capacity.
"""

import math
import struct
from datetime import timedelta
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.clustering.settings import checked_settings
from shoal.clustering.storage.new_settings import with_fitting_hashes
from shoal.clustering.storage.schema import Stored, with_own_squares, without_norms

_HEADER_LENGTH = struct.Struct("<I")
_LANES, _TILE, _BLOCKS = 16, 64, 16
_COSINE = 2
_SAMPLE_FILLS = 256  # vectors; it had no sample, and its ranges stand until there is one


def _record(fields: str) -> np.dtype[Any]:
    """From `name:type` pairs, where `name:type:n` is an array."""
    parts = (field.split(":") for field in fields.split())
    return np.dtype([(name, f"<{kind}8", tuple(map(int, n))) for name, kind, *n in parts])


_STATUS = _record(
    "vectors:i outliers:i missing_readings:i pruned:i next_id:i unseen:i filling_until:i groups:i "
    "used:i top:i in_blocks:i behind:i:16 calm:i rounded:i metric:i unit_vectors:i due:i "
    "due_age:f maintained:i surprises:i surprise_rate:f block:i block_end:i gain:f age:f "
    "maintained_age:f time:f clock:f patience:f abandoned_clock:f stamps:f:8 stamped:i weight:f "
    "discarded:f radius:f"
)
_MICRO = _record(
    "weight:f scatter:f spread:f lumps:f peak:f reach:f limit:f cluster:i group:i since:f "
    "first_seen:f last_seen:f partner:i first_row:i last_row:i last_age:f examples:i:3"
)

# Where each part of today's schema was, for those that need no more than a new name.
_SAME_NUMBERS = {
    "": "next_id outliers",
    "clock.": "vectors age gain time patience stamped",
    "schedule.": "due due_age maintained maintained_age surprises surprise_rate",
    "features.": "metric unit_vectors missing_readings",
    "pool.": "weight discarded pruned radius",
}
_NEW_FEATURE_COLUMNS = "unrelated", "levels", "far_below", "far_above", "knee", "longest_gap"
_SAME_COLUMNS = (
    "weight scatter spread reach limit cluster first_seen last_seen partner first_row last_row "
    "last_age examples"
)


class _Header(msgspec.Struct):
    settings: dict[str, Any]
    dimensions: int | None
    first_id: int


def _parts(body: memoryview, capacity: int, width: int) -> dict[str, NDArray[Any]]:
    layout: dict[str, tuple[Any, tuple[int, ...]]] = {
        "status": (_STATUS, ()),
        "micro": (_MICRO, (capacity,)),
        "cost": ("<f4", (-(-capacity // _TILE) * _TILE,)),
        "origin": ("<f8", (width,)),
        "stretch": ("<f8", (width,)),
        "bounds": ("<f8", (2, width)),
        "steps": ("<f8", (2, width)),
        "stand_in": ("<f8", (width,)),
        "within": ("<f8", (width,)),
        "extremes": ("<f8", (_BLOCKS, 2, width)),
        "mean": ("<f8", (capacity, width)),
        "lagging": ("<f4", (_LANES, width)),
    }
    parts, at = {}, 0
    for name, (kind, shape) in layout.items():
        parts[name] = np.frombuffer(body, kind, math.prod(shape), at).reshape(shape)
        at += parts[name].nbytes
    memory = _record(f"id:i first_seen:f radius:f center:f:{width}")
    return parts | {"memories": np.frombuffer(body, memory, offset=at)}


def _pool(parts: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    status, top = parts["status"], int(parts["status"]["top"])
    micro, means = parts["micro"][:top], parts["mean"][:top]
    if not 0 <= top <= len(parts["micro"]) or parts["micro"]["weight"][top:].any():
        raise ValueError("top is out of range")
    # A feature that had no reading yet held 0, and one that began late held its first reading.
    unread = (parts["bounds"][0] == np.inf) & (status["unseen"] > 0) | (means == parts["stand_in"])
    read = np.where(unread, 0.0, micro["weight"][:, None])
    return {f"micro.{name}": micro[name] for name in _SAME_COLUMNS.split()} | {
        "micro.distinct_weight": micro["weight"],
        "micro.peak_weight": micro["peak"],
        "micro.inverse_effective_count": micro["lumps"],
        "micro.cluster_first_seen": micro["since"],
        "micro.mean_row": (micro["first_row"] + micro["last_row"]) / 2,
        "micro.unfamiliar": np.zeros(len(micro)),
        "micro.joined_row": micro["first_row"],
        "pool.costs": parts["cost"][:top],
        "pool.hashes": np.zeros((len(micro), _LANES)),
        "pool.means": means,
        "pool.squares": with_own_squares(parts["within"], micro["weight"] * micro["spread"]),
        "pool.read_weights": read if unread.any() else read[:0],
        "pool.lagging": status["behind"],
        "pool.lagging_points": parts["lagging"][status["behind"] >= 0],
        "pool.grid_origin": np.zeros(0),
        "tally.code": np.zeros((len(micro), 0)),
        "tally.weight": np.zeros((len(micro), 0)),
    }


def _features(parts: dict[str, NDArray[Any]], means: NDArray[Any]) -> dict[str, NDArray[Any]]:
    (low, high), status = parts["bounds"], parts["status"]
    zeros, infinite = np.zeros(len(low)), np.full(len(low), np.inf)
    unseen = (low == np.inf) & (status["unseen"] > 0)
    step, counted = parts["steps"][1] * (status["rounded"] != 0), min(int(status["vectors"]), 2**30)
    return {
        **{f"feature.{name}": zeros for name in _NEW_FEATURE_COLUMNS},
        **dict.fromkeys(("feature.usual_low", "features.recent_low"), infinite),
        **dict.fromkeys(("feature.usual_high", "features.recent_high"), -infinite),
        "feature.low": low,
        "feature.high": high,
        "feature.lowest": np.minimum(low, means.min(axis=0, initial=np.inf)),
        "feature.highest": np.maximum(high, means.max(axis=0, initial=-np.inf)),
        "feature.step": step,
        "feature.readings": np.where(unseen, 0, counted),
        "feature.gap": np.where(unseen, counted, 0),
        "features.scale.origin_low": np.where(unseen, -np.inf, parts["origin"]),
        "features.scale.origin_high": np.where(unseen, np.inf, parts["origin"]),
        "features.scale.stretch": parts["stretch"],
        "features.scale.log_gain": zeros,
        "features.scale.steps": step,
        "features.sample": np.zeros((0, len(low))),
    }


def read(body: memoryview) -> Stored:
    start = _HEADER_LENGTH.size
    end = start + _HEADER_LENGTH.unpack_from(body)[0]
    header = msgspec.json.decode(body[start:end], type=_Header)
    if isinstance(horizon := header.settings.get("horizon"), str):
        header.settings["horizon"] = timedelta(seconds=float(horizon.removesuffix("s")))
    settings = checked_settings(header.settings)
    if header.dimensions is None:
        return Stored(settings, header.first_id, 0, None, {}, {}, {})
    if header.dimensions < 1:
        raise ValueError("it has no dimensions")

    parts = _parts(body[end:], header.settings["capacity"], header.dimensions)
    status, pool = parts["status"], _pool(parts)
    arrays = pool | _features(parts, pool["pool.means"][pool["micro.weight"] > 0])
    arrays["clock.stamps"] = status["stamps"]
    arrays["disputes.id"] = arrays["disputes.since"] = np.zeros(0, np.int64)
    for name in "id", "first_seen", "radius", "center":
        arrays[f"expired.{name}"] = parts["memories"][name]
    numbers = {
        prefix + name: status[name].item()
        for prefix, names in _SAME_NUMBERS.items()
        for name in names.split()
    }
    cosine = status["metric"] == _COSINE or (
        settings.scale == "range" and all(parts["stretch"] == 1)
    )
    numbers |= {
        "clock.trusted_time": status["clock"].item(),
        "clock.abandoned_time": status["abandoned_clock"].item(),
        "clock.spare_age": 0.0,
        "clock.standstill": 0,
        "clock.longest_standstill": 0,
        "clock.skipped": 0,
        "clock.rows_per_vector": 1.0,
        "features.scale.linear": bool(np.isfinite(arrays["features.scale.origin_low"]).all()),
        "features.scale.any_step": bool(arrays["features.scale.steps"].any()),
        "features.sampled": 0,
        "features.cosine": bool(cosine),
        "features.fresh": 0,
        "features.next_sampled": 0,
        "features.first_inference": status["vectors"].item() + _SAMPLE_FILLS,
        "pool.top": len(pool["micro.weight"]),
        "pool.used": int(np.count_nonzero(pool["micro.weight"])),
        "pool.lagged": len(pool["pool.lagging_points"]),
        "pool.has_gaps": len(pool["pool.read_weights"]) > 0,
        "pool.in_blocks": bool(status["in_blocks"]),
        "pool.followers": 0.0,
        "pool.grid_density": 0.0,
    }
    stored = Stored(settings, header.first_id, header.dimensions, None, numbers, arrays, {})
    return with_fitting_hashes(without_norms(stored))
