"""Arithmetic on points, in an order that is the same on every processor."""

import numpy as np

from shoal.clustering.arrays import Singles
from shoal.clustering.compiler.jit import inlined


@inlined
def dot(first: Singles, second: Singles) -> float:
    """Their length is a multiple of four, and the four sums do not wait for each other."""
    a = b = c = d = np.float32(0)
    for k in range(len(first) // 4):
        a, b = a + first[4 * k] * second[4 * k], b + first[4 * k + 1] * second[4 * k + 1]
        c, d = c + first[4 * k + 2] * second[4 * k + 2], d + first[4 * k + 3] * second[4 * k + 3]
    return float((a + b) + (c + d))


@inlined
def subtract(first: Singles, second: Singles, into: Singles) -> None:
    for j in range(len(into)):
        into[j] = first[j] - second[j]


@inlined
def add_scaled(target: Singles, values: Singles, factor: float) -> None:
    for j in range(len(target)):
        target[j] += np.float32(factor) * values[j]


@inlined
def clear(target: Singles) -> None:
    for j in range(len(target)):
        target[j] = 0


@inlined
def squared_distance(first: Singles, second: Singles) -> float:
    a = b = c = d = np.float32(0)
    for k in range(len(first) // 4):
        a, b = (
            a + (first[4 * k] - second[4 * k]) ** 2,
            b + (first[4 * k + 1] - second[4 * k + 1]) ** 2,
        )
        c += (first[4 * k + 2] - second[4 * k + 2]) ** 2
        d += (first[4 * k + 3] - second[4 * k + 3]) ** 2
    return float((a + b) + (c + d))
