"""Arithmetic on padded points, in an order that is the same on every processor."""

import numpy as np

from shoal.clustering.arrays import LANES, Singles
from shoal.clustering.compiler.jit import inlined
from shoal.clustering.online.simd.lanes import fma, load, splat, store, total


@inlined
def dot(first: Singles, second: Singles) -> float:
    products = splat(np.float32(0))
    for j in range(0, len(first), LANES):
        products = fma(load(first, j), load(second, j), products)
    return np.float64(total(products))


@inlined
def subtract(first: Singles, second: Singles, into: Singles) -> None:
    for j in range(0, len(into), LANES):
        store(into, j, load(first, j) - load(second, j))


@inlined
def add_scaled(target: Singles, values: Singles, factor: float) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, fma(load(values, j), splat(np.float32(factor)), load(target, j)))


@inlined
def clear(target: Singles) -> None:
    for j in range(0, len(target), LANES):
        store(target, j, splat(np.float32(0)))


@inlined
def squared_distance(first: Singles, second: Singles) -> float:
    squares = splat(np.float32(0))
    for j in range(0, len(first), LANES):
        step = load(first, j) - load(second, j)
        squares = fma(step, step, squares)
    return np.float64(total(squares))
