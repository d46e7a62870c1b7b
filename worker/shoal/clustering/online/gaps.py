"""Missing readings. A vector is matched on those that it has, and borrows the rest.

A borrowed value is a stand-in: it places the vector or micro-cluster, but has no weight, so it is
never part of a centre and the first real reading replaces it.
"""

import math

from shoal.clustering.arrays import LANES, Floats
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.features.scale import has_stopped
from shoal.clustering.features.state import MOST_COUNTED, UNUSED, Features
from shoal.clustering.online.intake import to_coordinates
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.search.index import Index
from shoal.clustering.online.simd.lanes import fma, load, narrow, splat, total, where_less

# A micro-cluster borrows from the nearest that has the reading, unless this many are nearer. Then
# it takes its cluster's mean, or the overall one, since many lenders would tear that cluster apart.
NEAREST_LENDERS = 2


@helper
def _measure_on_read(index: Index, read: Floats, start: int) -> None:
    """Fill in the query's distance to each slot, on the features with a weight in `read`."""
    width, zero = index.width, narrow(splat(0.0))
    for slot in range(index.top):
        squares = zero
        for j in range(0, width, LANES):
            offset = load(index.query, j) - load(index.points, slot * width + j)
            offset = where_less(splat(0.0), load(read, start + j), offset, zero)
            squares = fma(offset, offset, squares)
        index.distances[slot] = total(squares) + index.vacancy[slot]


@inlined
def has_gap(vector: Floats) -> bool:
    sums = splat(0.0)
    for j in range(0, len(vector), LANES):
        sums = sums + load(vector, j)
    return math.isnan(total(sums))


@helper
def complete(
    features: Features, pool: Pool, index: Index, vector: Floats, read: Floats, weight: float
) -> int:
    """Fill in missing readings, and give the others `weight` in `read`.

    Return how many dimensions were missing, or -1 if none that is used was there.
    """
    missing = present = 0
    for j in range(pool.width):
        absent = math.isnan(vector[j])
        read[j], missing = 0.0 if absent else weight, missing + absent
        present += int(not absent and j < pool.dimensions and features.each[j].kind != UNUSED)
    if missing:
        to_coordinates(features.scale, vector, 0, index.query, 0)
        _measure_on_read(index, read, 0)
        closest = 0
        for slot in range(index.top):
            closest = slot if index.distances[slot] < index.distances[closest] else closest
        for j in range(pool.dimensions):
            if read[j] == 0:
                vector[j] = pool.means[closest, j] if pool.used else 0.0
    return missing if present else -1


@helper
def count_readings(features: Features, pool: Pool, read: Floats, vectors: int) -> None:
    """Note which features a vector had. The first with a gap starts the bookkeeping."""
    if not pool.has_gaps:
        pool.has_gaps = True
        for j in range(pool.width):
            for slot in range(pool.top):
                pool.read_weights[slot, j] = pool.micro[slot].weight
        for j in range(pool.dimensions):
            features.each[j].readings = min(vectors, MOST_COUNTED)
    for j in range(pool.dimensions):
        feature = features.each[j]
        if read[j] > 0:
            longest = max(feature.longest_gap, feature.gap) if feature.readings else 0
            feature.readings = (
                1 if has_stopped(feature) else min(feature.readings + 1, MOST_COUNTED)
            )
            feature.gap, feature.longest_gap = 0, longest
        else:
            feature.gap = min(feature.gap + 1, MOST_COUNTED)
            features.missing_readings += j < features.columns


@helper
def _mean_reading(pool: Pool, j: int, cluster: int, otherwise: float) -> float:
    """Of one cluster, or of all micro-clusters if that is -1."""
    weight = mean = 0.0
    for slot in range(pool.top):
        micro, read = pool.micro[slot], pool.read_weights[slot, j]
        if micro.weight > 0 and read > 0 and (cluster < 0 or micro.cluster == cluster):
            weight += read
            mean += read / weight * (pool.means[slot, j] - mean)
    return mean if weight > 0 else otherwise


@kernel
def renew_stand_ins(features: Features, pool: Pool, index: Index, overall: Floats) -> None:
    """Forget the features that have stopped, and let each micro-cluster borrow anew."""
    for j in range(pool.dimensions):
        for slot in range(pool.top if has_stopped(features.each[j]) else 0):
            pool.read_weights[slot, j] = 0.0
        overall[j] = _mean_reading(pool, j, -1, math.nan)
    for slot in range(pool.top):
        measured = False
        for j in range(pool.dimensions if pool.micro[slot].weight > 0 else 0):
            if pool.read_weights[slot, j] > 0 or math.isnan(overall[j]):
                continue
            if not measured:
                to_coordinates(features.scale, pool.means, slot, index.query, 0)
                _measure_on_read(index, pool.read_weights, slot * pool.width)
                measured = True
            lender, least, nearer = 0, math.inf, 0
            for other in range(pool.top):
                if pool.read_weights[other, j] > 0 and index.distances[other] < least:
                    lender, least = other, index.distances[other]
            for other in range(pool.top):
                nearer += int(index.distances[other] < least)
            if nearer <= NEAREST_LENDERS:
                pool.means[slot, j] = pool.means[lender, j]
            else:
                pool.means[slot, j] = _mean_reading(pool, j, pool.micro[slot].cluster, overall[j])
