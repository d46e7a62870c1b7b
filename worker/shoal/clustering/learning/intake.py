"""From a row of the input to `model.vector`: missing readings filled in, and unit length."""

import math

from shoal.clustering.learning.scaling import unflatten
from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    greatest,
    load,
    load_some,
    prefetch,
    splat,
    store,
    total,
    where_less,
)
from shoal.clustering.model import COSINE, Floats, Model
from shoal.clustering.search.index import rebuild_index

FILLING = 1000  # vectors
AHEAD, CACHE_LINE = 512, 8  # values


@inlined
def read(model: Model, rows: Floats, row: int) -> None:
    dimensions, last = rows.shape[1], len(model.query) - LANES
    for j in range(0, last, LANES):
        store(model.vector, j, load(rows, row * dimensions + j))
    store(model.vector, last, load_some(rows, row * dimensions + last, dimensions - last))


@inlined
def fetch_ahead(rows: Floats, row: int) -> None:
    """Let memory deliver a later row while this one is searched for."""
    dimensions = rows.shape[1]
    at = row * dimensions + max(dimensions, AHEAD)
    end = at + dimensions
    while at < end:
        prefetch(rows, at)
        at += CACHE_LINE


@inlined
def squared_length(model: Model) -> float:
    """Of the readings that are there."""
    squares = splat(0.0)
    for j in range(0, len(model.query), LANES):
        squares = squares + greatest(load(model.vector, j) * load(model.vector, j), splat(0.0))
    return float(total(squares))


@inlined
def _normalise(model: Model) -> None:
    length = math.sqrt(squared_length(model))
    if length > 0:
        for j in range(0, len(model.query), LANES):
            store(model.vector, j, load(model.vector, j) * splat(1 / length))


@inlined
def prepare(model: Model, rows: Floats, row: int) -> None:
    read(model, rows, row)
    if model.status[0].metric == COSINE:
        _normalise(model)


@helper
def _closest(model: Model, without_late: bool) -> int:
    """The slot nearest to the vector on the readings that it has."""
    width, closest, least = len(model.query), 0, math.inf
    for slot in range(model.status[0].top):
        squares = splat(0.0)
        for j in range(0, width, LANES):
            step = load(model.vector, j) - load(model.mean, slot * width + j)
            step = step * load(model.stretch, j)
            if without_late:
                step = where_less(load(model.stand_in, j), splat(math.inf), splat(0.0), step)
            squares = squares + greatest(step * step, splat(0.0))
        distance = total(squares) + model.vacancy[slot]
        if distance < least:
            closest, least = slot, distance
    return closest


@helper
def complete(model: Model) -> int:
    """Fill missing readings from the micro-cluster nearest on the others, and count them."""
    missing = 0
    for value in model.vector:
        missing += math.isnan(value)
    if missing:
        closest = _closest(model, False)
        for j in range(len(model.vector)):
            if math.isnan(model.vector[j]):
                model.vector[j] = model.mean[closest, j]
    return missing


@helper
def _replace_stand_ins(model: Model) -> bool:
    """Give the vector's readings of late features to its cluster, where that has none yet."""
    closest, replaced = _closest(model, True), False
    cluster = model.micro[closest].cluster
    for j in range(model.rules[0].dimensions):
        value, stand_in = model.vector[j], model.stand_in[j]
        if model.mean[closest, j] == stand_in and value != stand_in and not math.isnan(value):
            for slot in range(model.status[0].top):
                kin = slot == closest or model.micro[slot].cluster == cluster >= 0
                if kin and model.mean[slot, j] == stand_in:
                    model.mean[slot, j], replaced = value, True
    return replaced


@helper
def adopt_first_readings(model: Model) -> None:
    """A feature's first reading stands in for all that was learned without one, for a while."""
    status = model.status[0]
    unseen, filling = status.unseen, status.vectors < status.filling_until
    for j in range(model.rules[0].dimensions):
        if model.bounds[0, j] == math.inf and not math.isnan(model.vector[j]):
            status.unseen -= 1
            model.bounds[0, j] = model.bounds[1, j] = model.origin[j] = model.vector[j]
            for slot in range(status.top):
                model.mean[slot, j] = model.vector[j]
            if status.used:
                model.stand_in[j], status.filling_until = model.vector[j], status.vectors + FILLING
        elif not filling:
            model.stand_in[j] = math.nan
    if (filling and _replace_stand_ins(model)) or status.unseen < unseen:
        unflatten(model)
        rebuild_index(model)
