"""The per-vector loops: read a row, place it, learn it, and stop when maintenance is due."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.admission import admit
from shoal.clustering.clock import tick
from shoal.clustering.compiled import helper, inlined, kernel
from shoal.clustering.lanes import LANES, fma, load, load_some, splat, store, total
from shoal.clustering.model import ADAPTIVE, AUTO, COSINE, Floats, Model
from shoal.clustering.results import NOISE, OUTLIER_THRESHOLD
from shoal.clustering.scaling import is_unit_length, observe, unflatten
from shoal.clustering.schedule import count_surprise, is_due
from shoal.clustering.search import FARTHEST, aim, begin_search, nearest, rebuild_index


class Labels(NamedTuple):
    """Where the loops write each row's result. Empty arrays ask for none."""

    clusters: NDArray[np.int64]
    distances: Floats
    scores: Floats


@inlined
def _read(model: Model, rows: Floats, row: int) -> None:
    dimensions = rows.shape[1]
    for j in range(0, dimensions, LANES):
        store(model.vector, j, load_some(rows, row * dimensions + j, dimensions - j))


@inlined
def _squared_length(model: Model) -> float:
    squares = splat(0.0)
    for j in range(0, len(model.vector), LANES):
        squares = fma(load(model.vector, j), load(model.vector, j), squares)
    return float(total(squares))


@inlined
def _normalise(model: Model) -> None:
    length = math.sqrt(_squared_length(model))
    if length > 0:
        for j in range(0, len(model.vector), LANES):
            store(model.vector, j, load(model.vector, j) * splat(1 / length))


@helper
def _complete(model: Model) -> int:
    """Fill missing readings from the micro-cluster nearest on the others, and count them."""
    missing = 0
    for value in model.vector:
        missing += math.isnan(value)
    if missing:
        closest, least = 0, math.inf
        for slot in range(model.status[0].top):
            distance = np.float64(model.vacancy[slot])
            for j in range(model.rules[0].dimensions):
                if not math.isnan(model.vector[j]):
                    distance += ((model.vector[j] - model.mean[slot, j]) * model.stretch[j]) ** 2
            if distance < least:
                closest, least = slot, distance
        for j in range(len(model.vector)):
            if math.isnan(model.vector[j]):
                model.vector[j] = model.mean[closest, j]
    return missing


@helper
def _adopt_first_readings(model: Model) -> None:
    """A feature's first reading stands in for it in all that was learned without one."""
    unseen = model.status[0].unseen
    for j in range(model.rules[0].dimensions):
        if model.bounds[0, j] == math.inf and not math.isnan(model.vector[j]):
            model.status[0].unseen -= 1
            model.bounds[0, j] = model.bounds[1, j] = model.origin[j] = model.vector[j]
            for slot in range(model.status[0].top):
                model.mean[slot, j] = model.vector[j]
    if model.status[0].unseen < unseen:
        rebuild_index(model)


@helper
def _search_again(model: Model) -> tuple[int, float]:
    aim(model, model.vector, 0)
    begin_search(model)
    return nearest(model, model.vacancy)


@inlined
def _judge(model: Model, slot: int, distance: float) -> tuple[int, float, float]:
    """The query's cluster, distance and outlier score, given its nearest micro-cluster."""
    member = slot >= 0 and model.micro[slot].cluster >= 0
    if not member:
        slot, distance = nearest(model, model.outside)
        if slot < 0:
            return NOISE, 0.0, 0.0
    micro, distance = model.micro[slot], math.sqrt(distance)
    member = (member or model.rules[0].algorithm != ADAPTIVE) and distance <= micro.reach
    return (micro.cluster if member else NOISE), distance, distance / micro.limit


@kernel
def learn_rows(
    model: Model, rows: Floats, times: Floats, gaps: bool, start: int, labels: Labels, report: bool
) -> tuple[int, bool]:
    """Learn rows from `start`. Return where it stopped, and whether maintenance is due.

    With `report` it also stops when a cluster has departed, which the last slot then holds.
    """
    status = model.status[0]
    growth = math.exp(1 / model.rules[0].horizon_vectors)
    for row in range(start, len(rows)):
        tick(model, times[row] if len(times) else np.float64(status.vectors), growth)
        _read(model, rows, row)
        if status.metric != COSINE:
            observe(model)
        if status.unseen:
            _adopt_first_readings(model)
        if gaps:
            status.missing_readings += _complete(model)
        if status.metric == COSINE:
            _normalise(model)
        elif status.metric == AUTO:
            status.unit_vectors += is_unit_length(_squared_length(model))
        aim(model, model.vector, 0)
        begin_search(model)
        slot, distance = nearest(model, model.vacancy)
        cluster, gap, score = _judge(model, slot, distance)
        status.outliers += score > OUTLIER_THRESHOLD
        if len(labels.clusters):
            labels.clusters[row], labels.distances[row], labels.scores[row] = cluster, gap, score
        if distance >= 0.5 * FARTHEST**2 and unflatten(model):
            slot, distance = _search_again(model)
        if cluster == NOISE:
            count_surprise(model)
        model.micro[-1].weight = 0.0
        admit(model, slot, distance, cluster != NOISE and cluster == model.micro[slot].cluster)
        status.vectors += 1
        if is_due(model) or (report and (model.micro[-1].weight > 0 or model.rules[0].lists_all)):
            return row + 1, is_due(model)
    return len(rows), False


@kernel
def label_rows(model: Model, rows: Floats, gaps: bool, labels: Labels) -> None:
    for row in range(len(rows)):
        _read(model, rows, row)
        if gaps:
            _complete(model)
        if model.status[0].metric == COSINE:
            _normalise(model)
        aim(model, model.vector, 0)
        begin_search(model)
        slot, distance = nearest(model, model.vacancy)
        labels.clusters[row], labels.distances[row], labels.scores[row] = _judge(
            model, slot, distance
        )
