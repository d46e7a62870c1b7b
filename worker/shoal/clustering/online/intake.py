"""From a row of the input to the vector that is learned, and from that to coordinates."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import LANES, FloatRows, Floats, Integers, SingleRows
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.features.state import AUTO, COSINE, SAMPLE, Features, Scale
from shoal.clustering.online.simd.lanes import (
    Lanes,
    add_hashes,
    exponent,
    fma,
    greatest,
    hash_total,
    least,
    load,
    load_some,
    magnitude,
    mantissa,
    narrow,
    prefetch,
    splat,
    store,
    total,
    where_less,
)
from shoal.clustering.rules import Rules

FARTHEST = 1e12  # Coordinates stop here, so that squared distances stay finite in float32.
UNIT_TOLERANCE = 0.02  # on the squared length; float16 and four decimals stay well inside
# A compact model samples this many rows at first, and later one in so many of all that it has seen.
FIRST_SAMPLE, COMPACT_SHARE = 20, 10

_EDGE = np.float32(FARTHEST)
_AHEAD, _CACHE_LINE = 512, 8  # values
_NOISE = 4096
# Quadratic residues of a large prime are even and uncorrelated, and the same with any library.
_RESIDUES = np.arange(1000, 1000 + _NOISE + LANES) ** 2 * 48_271 % 1_000_003
_OFFSETS = _RESIDUES / 1_000_003 - 0.5


@inlined
def fetch_ahead(rows: FloatRows, row: int) -> None:
    """Let memory deliver a later row while this one is searched for."""
    dimensions = rows.shape[1]
    at = row * dimensions + max(dimensions, _AHEAD)
    end = at + dimensions
    while at < end:
        prefetch(rows, at)
        at += _CACHE_LINE


@inlined
def _squared_length(vector: Floats, width: int) -> float:
    """Of the readings that are there."""
    squares = splat(0.0)
    for j in range(0, width, LANES):
        squares = squares + greatest(load(vector, j) * load(vector, j), splat(0.0))
    return float(total(squares))


@inlined
def _read(rows: FloatRows, row: int, vector: Floats, width: int) -> None:
    dimensions, last = rows.shape[1], width - LANES
    for j in range(0, last, LANES):
        store(vector, j, load(rows, row * dimensions + j))
    store(vector, last, load_some(rows, row * dimensions + last, dimensions - last))


@inlined
def read_vector(features: Features, rows: FloatRows, row: int, vector: Floats) -> None:
    """Pad a row to whole lanes, and under cosine give it unit length."""
    width = features.scale.width
    _read(rows, row, vector, width)
    if features.metric == COSINE:
        length = math.sqrt(_squared_length(vector, width))
        if length > 0:
            for j in range(0, width, LANES):
                store(vector, j, load(vector, j) * splat(1 / length))
            for j in range(features.columns, rows.shape[1]):  # A category has no length.
                vector[j] = rows[row, j]


@inlined
def observe(features: Features, vector: Floats) -> None:
    """Note the vector's extremes and its length. NaN is passed over."""
    width = features.scale.width
    if features.metric != COSINE:
        for j in range(0, width, LANES):
            value = load(vector, j)
            store(features.recent_low, j, least(value, load(features.recent_low, j)))
            store(features.recent_high, j, greatest(value, load(features.recent_high, j)))
    if features.metric == AUTO:
        features.unit_vectors += abs(_squared_length(vector, width) - 1) < UNIT_TOLERANCE


@inlined
def scrambled(number: int) -> int:
    """Choices by this hash do not keep step with devices that take turns."""
    return number % 2**31 * 2_654_435_761 >> 16


@inlined
def _noise(number: int) -> int:
    """A place in the tables of noise, which depends only on the number."""
    return scrambled(number) % _NOISE


@helper
def take_sample(
    features: Features, rules: Rules, rows: FloatRows, row: int, number: int, weight: float
) -> None:
    """Put a row into the sample, and pick the next so that it is renewed once a horizon."""
    size = min(max(number // COMPACT_SHARE, FIRST_SAMPLE), SAMPLE) if rules.compact else SAMPLE
    place, chance = features.sampled, _noise(number)
    if place >= size:
        place = chance % place
    else:
        features.sampled += 1
    for j in range(features.columns):
        features.sample[place, j] = rows[row, j]
    features.fresh += 1
    # An even stride could keep step with devices that take turns.
    stride = weight / size * (0.5 + chance / _NOISE)
    features.next_sampled = number + int(stride + 0.5) if features.sampled >= size else 0


@inlined
def fingerprint(vector: Floats, width: int) -> np.float32:
    """A hash of a vector's bits, as a whole number from 1 that float32 holds exactly."""
    state = splat(0.0)
    for j in range(0, width, LANES):
        state = add_hashes(state, load(vector, j), j)
    return np.float32(hash_total(state) % 2**24 + 1)


@inlined
def dither(scale: Scale, vector: Floats, number: int) -> None:
    """Move rounded readings by up to half a step, since each line of a grid would be a cluster."""
    if scale.any_step:
        start = _noise(number)
        for j in range(0, scale.width, LANES):
            offsets = load(_OFFSETS, (start + j) & (_NOISE - 1))
            store(vector, j, fma(offsets, load(scale.steps, j), load(vector, j)))


@inlined
def _log2(value: Lanes) -> Lanes:
    """Within 0.006, by the cubic that has the right value and slope at each power of two."""
    one = splat(np.float32(1))
    part = mantissa(value) - one
    bend = fma(part, splat(np.float32(-0.164)), splat(np.float32(0.4427)))
    return exponent(value) + fma(part * (one - part), bend, part)


@inlined
def to_coordinates(
    scale: Scale, source: NDArray[Any], row: int, target: SingleRows, to: int
) -> None:
    zero, width = splat(np.float32(0)), scale.width
    for j in range(0, width, LANES):
        value, origin = load(source, row * width + j), load(scale.origin_low, j)
        if not scale.linear:
            origin = least(greatest(value, origin), load(scale.origin_high, j))
        scaled = narrow((value - origin) * load(scale.stretch, j))
        scaled = least(greatest(scaled, splat(-_EDGE)), splat(_EDGE))
        if not scale.linear:
            gain = load(scale.log_gain, j)
            size = gain * _log2(magnitude(scaled) + splat(np.float32(1)))
            scaled = where_less(zero, gain, where_less(scaled, zero, zero - size, size), scaled)
        store(target, to * width + j, scaled)


@kernel
def _convert(scale: Scale, rows: FloatRows, chosen: Integers, points: SingleRows) -> None:
    for k in range(len(chosen)):
        to_coordinates(scale, rows, chosen[k], points, k)


def coordinates(scale: Scale, rows: FloatRows, chosen: Integers) -> SingleRows:
    """Of the chosen rows, which are padded."""
    points = np.empty((len(chosen), scale.width), np.float32)
    _convert(scale, rows, chosen, points)
    return points
