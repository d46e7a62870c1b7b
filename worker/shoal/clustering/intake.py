"""From a row of the input to `model.vector`: missing readings filled in, and unit length."""

import math

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.lanes import LANES, greatest, load, load_some, splat, store, total
from shoal.clustering.model import Floats, Model
from shoal.clustering.search import rebuild_index


@inlined
def read(model: Model, rows: Floats, row: int) -> None:
    dimensions = rows.shape[1]
    for j in range(0, len(model.query), LANES):
        store(model.vector, j, load_some(rows, row * dimensions + j, dimensions - j))


@inlined
def squared_length(model: Model) -> float:
    """Of the readings that are there."""
    squares = splat(0.0)
    for j in range(0, len(model.query), LANES):
        squares = squares + greatest(load(model.vector, j) * load(model.vector, j), splat(0.0))
    return float(total(squares))


@inlined
def normalise(model: Model) -> None:
    length = math.sqrt(squared_length(model))
    if length > 0:
        for j in range(0, len(model.query), LANES):
            store(model.vector, j, load(model.vector, j) * splat(1 / length))


@helper
def complete(model: Model) -> int:
    """Fill missing readings from the micro-cluster nearest on the others, and count them."""
    width, missing = len(model.query), 0
    for value in model.vector:
        missing += math.isnan(value)
    if missing:
        closest, least = 0, math.inf
        for slot in range(model.status[0].top):
            squares = splat(0.0)
            for j in range(0, width, LANES):
                step = (load(model.vector, j) - load(model.mean, slot * width + j)) * load(
                    model.stretch, j
                )
                squares = squares + greatest(step * step, splat(0.0))
            distance = total(squares) + model.vacancy[slot]
            if distance < least:
                closest, least = slot, distance
        for j in range(width):
            if math.isnan(model.vector[j]):
                model.vector[j] = model.mean[closest, j]
    return missing


@helper
def adopt_first_readings(model: Model) -> None:
    """A feature's first reading stands in for it in all that was learned without one."""
    status = model.status[0]
    unseen = status.unseen
    for j in range(model.rules[0].dimensions):
        if model.bounds[0, j] == math.inf and not math.isnan(model.vector[j]):
            status.unseen -= 1
            model.bounds[0, j] = model.bounds[1, j] = model.origin[j] = model.vector[j]
            for slot in range(status.top):
                model.mean[slot, j] = model.vector[j]
    if status.unseen < unseen:
        rebuild_index(model)
