"""Between a model's norms and their stored arrays, which have no rows until it has any."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.model import Model
from shoal.clustering.outliers.state import (
    NO_NORMS,
    PROTOTYPES,
    SAMPLE,
    STRANGEST,
    Reference,
    new_norms,
    new_reference,
)
from shoal.clustering.storage.schema import corrupt

_NUMBERS = "renewed", "renewed_age", "sampled", "stride", "unusual", "farthest"
_SCALE = "origin_low", "origin_high", "stretch", "log_gain"
_PERCENTILES = "median", "high", "limit"


def stored_norms(model: Model | None, dimensions: int) -> dict[str, NDArray[Any]]:
    norms = model.norms if model else NO_NORMS
    held = [] if norms is NO_NORMS else [norms]
    references = [each for each in (norms.active, norms.pending) if len(each.prototypes)]
    arrays = {
        f"norms.{name}": np.array([getattr(each, name) for each in held]) for name in _NUMBERS
    }
    for name in _PERCENTILES:
        arrays[f"reference.{name}"] = np.array([getattr(each, name) for each in references])
    for name in _SCALE:
        rows = [getattr(each.scale, name)[:dimensions] for each in references]
        arrays[f"reference.{name}"] = np.reshape(rows, (-1, dimensions))
    prototypes = [each.prototypes for each in references]
    return arrays | {
        "reference.prototypes": np.reshape(prototypes, (-1, dimensions, PROTOTYPES)),
        "reference.scatters": np.reshape([each.scatters for each in references], (-1, PROTOTYPES)),
        "norms.sample": norms.sample[: norms.sampled],
        "norms.strangest": norms.strangest,
    }


def _reference(model: Model, arrays: dict[str, NDArray[Any]], k: int) -> Reference:
    dimensions = model.pool.dimensions
    reference = new_reference(dimensions, model.pool.width)
    scale = reference.scale
    for name in _PERCENTILES:
        setattr(reference, name, arrays[f"reference.{name}"][k].item())
    for name in _SCALE:
        getattr(scale, name)[:dimensions] = arrays[f"reference.{name}"][k]
    reference.prototypes[:] = arrays["reference.prototypes"][k]
    reference.scatters[:] = arrays["reference.scatters"][k]
    scale.linear = bool((scale.origin_low == scale.origin_high).all() and not scale.log_gain.any())
    if not reference.median <= reference.high <= reference.limit:
        raise corrupt("its limits are out of order")
    return reference


def restore_norms(model: Model, arrays: dict[str, NDArray[Any]]) -> None:
    held, references = len(arrays["norms.stride"]), len(arrays["reference.limit"])
    sample, strangest = arrays["norms.sample"], arrays["norms.strangest"]
    room = SAMPLE * held * model.rules.summarises
    fits = held <= 1 and references in (0, 2 * bool(room)) and len(strangest) == STRANGEST * held
    if not (fits and len(sample) == min(arrays["norms.sampled"].sum(), room)):
        raise corrupt("its norms do not fit the rest")
    if not held:
        return
    model.norms = norms = new_norms(room)
    for name in _NUMBERS:
        setattr(norms, name, arrays[f"norms.{name}"].item())
    norms.sample[: len(sample)], norms.strangest[:] = sample, strangest
    if references:
        norms.active, norms.pending = _reference(model, arrays, 0), _reference(model, arrays, 1)
