"""The bounded pool of micro-clusters: founding, absorbing (Welford), merging (Chan) and decay."""

import math

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    first_bit,
    fma,
    less_bits,
    load,
    splat,
    store,
    total,
)
from shoal.clustering.model import EXAMPLES, Floats, Model
from shoal.clustering.search.index import copy_row, publish

EXAMPLE_LIFE = 2  # horizons


@inlined
def _blend(
    model: Model, slot: int, source: Floats, start: int, weight: float
) -> tuple[float, float]:
    """Move a slot's mean towards a row. Return the row's share and its squared distance."""
    micro, width = model.micro[slot], len(model.query)
    micro.weight += weight
    share: float = weight / micro.weight
    squares, emphasis = splat(0.0), splat(weight * (1 - share))
    for j in range(0, width, LANES):
        mean = load(model.mean, slot * width + j)
        step = load(source, start + j) - mean
        store(model.mean, slot * width + j, fma(step, splat(share), mean))
        square = step * step
        store(model.within, j, fma(square, emphasis, load(model.within, j)))
        squares = squares + square
    return share, total(squares)


@inlined
def _combined(own: float, other: float, share: float, square: float) -> float:
    """The mean square spread of two parts whose means are that far apart. A vector has none."""
    return (1 - share) * (own + share * square) + share * other


@inlined
def _touch(model: Model, slot: int) -> None:
    micro, status = model.micro[slot], model.status[0]
    micro.last_seen, micro.last_row, micro.last_age = status.time, status.vectors, status.age


@inlined
def absorb(model: Model, slot: int, distance: float) -> None:
    """Add `model.vector`, which is at the squared scaled `distance`, to a slot."""
    micro, status = model.micro[slot], model.status[0]
    share, square = _blend(model, slot, model.vector, 0, status.gain)
    turn = np.uint64(status.vectors) % np.uint64(EXAMPLES)
    held = micro.examples[turn]
    stale = (status.vectors - held > EXAMPLE_LIFE * status.weight) & (distance <= micro.scatter)
    micro.examples[turn] = held + (status.vectors - held) * ((held < 0) | stale)  # no branch
    micro.scatter = _combined(micro.scatter, 0.0, share, distance)
    micro.spread = _combined(micro.spread, 0.0, share, square)
    micro.lumps = (1 - share) ** 2 * micro.lumps + share**2
    _touch(model, slot)
    if status.in_blocks:
        status.behind[status.vectors & (LANES - 1)] = slot
    else:
        model.cursor[0].moved += share**2 * distance
        publish(model, slot)


@inlined
def free_slot(model: Model) -> int:
    """The lowest."""
    slot, free = -LANES, 0
    while not free:
        slot += LANES
        free = less_bits(splat(np.float32(0)), load(model.vacancy, slot))
    return slot + int(first_bit(free))


@helper
def found(model: Model, slot: int) -> int:
    """Make `model.vector` a micro-cluster of its own, in a free slot. Return that."""
    status = model.status[0]
    status.used += 1
    status.top = max(status.top, slot + 1)
    model.vacancy[slot] = 0
    copy_row(model, model.vector, 0, model.mean, slot)
    micro = model.micro[slot]
    micro.weight, micro.lumps = status.gain, 1.0
    micro.scatter = micro.spread = micro.peak = micro.reach = micro.limit = 0.0
    micro.first_seen = micro.since = status.time
    for k in range(EXAMPLES):
        micro.examples[k] = -1
    micro.examples[0] = micro.first_row = status.vectors
    if model.rules[0].lists_all:
        micro.cluster, micro.group, model.outside[slot] = status.next_id, slot, 0
        micro.reach = micro.limit = math.inf
        status.next_id += 1
    _touch(model, slot)
    publish(model, slot)
    return slot


@inlined
def release(model: Model, slot: int) -> None:
    status, micro = model.status[0], model.micro[slot]
    status.used -= 1
    micro.weight, micro.cluster, micro.group = 0.0, -1, -1
    model.vacancy[slot] = model.outside[slot] = model.cost[slot] = np.inf


@helper
def _note_departure(model: Model, slot: int, heir: int) -> None:
    """If a cluster is losing its last micro-cluster, keep a copy for the event."""
    cluster = model.micro[slot].cluster
    if cluster < 0 or cluster == heir:
        return
    for other in range(0 if model.rules[0].lists_all else model.status[0].top):
        if other != slot and model.micro[other].cluster == cluster:
            return
    model.micro[-1] = model.micro[slot]
    model.micro[-1].group = heir
    copy_row(model, model.mean, slot, model.mean, len(model.micro) - 1)


@helper
def discard(model: Model, slot: int) -> None:
    """Drop a micro-cluster as noise."""
    _note_departure(model, slot, -1)
    model.status[0].discarded += model.micro[slot].weight
    model.status[0].pruned += 1
    release(model, slot)


@helper
def merge(model: Model, first: int, second: int, distance: float) -> int:
    """Join two micro-clusters. One in a cluster survives, or else the heavier; return its slot."""
    a, b = model.micro[first], model.micro[second]
    swap = b.cluster >= 0 if (a.cluster >= 0) != (b.cluster >= 0) else b.weight > a.weight
    slot, gone = (second, first) if swap else (first, second)
    kept, lost = model.micro[slot], model.micro[gone]
    _note_departure(model, gone, kept.cluster)
    share, square = _blend(model, slot, model.mean, gone * len(model.query), lost.weight)
    kept.scatter = _combined(kept.scatter, lost.scatter, share, distance)
    kept.spread = _combined(kept.spread, lost.spread, share, square)
    kept.lumps = (1 - share) ** 2 * kept.lumps + share**2 * lost.lumps
    kept.peak += lost.peak
    kept.first_seen = min(kept.first_seen, lost.first_seen)
    if lost.last_row > kept.last_row:
        kept.last_seen, kept.last_row, kept.last_age = lost.last_seen, lost.last_row, lost.last_age
    for k in range(1, EXAMPLES):
        if kept.examples[k] < 0:
            kept.examples[k] = lost.examples[0]
            break
    release(model, gone)
    kept.first_row = min(kept.first_row, lost.first_row)
    publish(model, slot)
    return slot


@helper
def decay(model: Model) -> None:
    """Divide the gain out, so that a new vector weighs 1 again."""
    status = model.status[0]
    factor = 1 / status.gain
    status.gain, status.weight = 1.0, 0.0
    status.discarded *= factor
    for slot in range(status.top):
        micro = model.micro[slot]
        micro.weight *= factor
        micro.peak = max(micro.peak * math.sqrt(factor), micro.weight)
        status.weight += micro.weight
    for j in range(len(model.within)):
        model.within[j] *= factor
