"""A made-up stream of shop orders, whose clusters drift, appear, expire, merge and split.

A few orders are outliers. The pattern repeats every 90 seconds.
"""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import msgspec
import numpy as np

HORIZON = 10_000  # vectors; the default 15 minutes would outlast the whole story
TICK_SECONDS = 0.1
ORDERS_PER_TICK = 250

_PERIOD = 90
_NOISE_SHARE = 0.05
_SPREAD = 0.025  # of each feature's range
_RANGES = {
    "amount": (0, 400),
    "weight_kg": (0, 40),
    "discount": (0, 0.6),
    "browse_seconds": (0, 1500),
    "distance_km": (0, 60),
    "account_days": (0, 2000),
}

Center = tuple[float, ...]  # one value for each feature, in its units


class _Kind(NamedTuple):
    """`centers` and `rates` are given at some seconds of the period, and are interpolated."""

    baskets: list[str]
    centers: dict[int, Center]
    rates: dict[int, float]


_LUNCH = (32, 3, 0.06, 170, 5, 900)
_SNACKS = (45, 4, 0.1, 340, 17, 560)
_KINDS = [
    _Kind(
        ["milk, bread, apples, pasta", "rice, eggs, coffee, soap", "cereal, cheese, tomatoes"],
        {0: (140, 17, 0.08, 950, 9, 1450), 45: (190, 21, 0.14, 1150, 12, 1550)},
        {0: 26, 30: 32, 60: 22},
    ),
    _Kind(["salad and juice", "soup and a roll", "sushi box"], {0: _LUNCH}, {0: 20, 45: 14}),
    _Kind(
        ["crisps and cola", "ice cream", "popcorn, lemonade"],
        {4: _SNACKS, 32: _LUNCH, 44: _LUNCH, 70: _SNACKS},
        {0: 12},
    ),
    _Kind(
        ["printer paper, 10 boxes", "water, 6 crates", "coffee beans, 12 bags"],
        {0: (340, 34, 0.2, 300, 22, 1700), 45: (290, 30, 0.28, 240, 34, 1600)},
        {0: 9, 45: 14},
    ),
    _Kind(
        ["headphones, half price", "kettle, half price", "trainers, half price"],
        {0: (110, 4, 0.52, 260, 28, 1000)},
        {0: 18, 12: 18, 16: 0, 62: 0, 68: 18},
    ),
    _Kind(
        ["gift card", "gift card, by email"],
        {0: (28, 2.5, 0.04, 100, 54, 130)},
        {5: 0, 9: 7, 50: 7, 53: 0},
    ),
    _Kind(
        ["watch, wrapped", "perfume, wrapped", "scarf and a card"],
        {18: (260, 4, 0.05, 1300, 48, 600), 70: (320, 6, 0.1, 1150, 40, 400)},
        {18: 0, 26: 15, 72: 15, 76: 0},
    ),
]
_STRANGE_EVERY = 25  # ticks
_STRANGE = [
    ("grand piano", (2400, 310, 0.05, 1400, 14, 1500)),
    ("gift card, 90 times", (4500, 2.5, 0.04, 20, 54, 1)),
    ("sushi box", (31, 3, 0.06, 160, 840, 900)),
]


def ticks(seed: int = 0) -> Iterator[list[bytes]]:
    """For each tick, its orders as JSON records."""
    random = np.random.default_rng(seed)
    low, high = np.array(list(_RANGES.values())).T
    for tick in count():
        second = tick * TICK_SECONDS
        rates = np.array([_interpolate(second, kind.rates) for kind in _KINDS])
        centers = np.array([_center(second, kind) for kind in _KINDS])
        kinds = random.choice(len(_KINDS), ORDERS_PER_TICK, p=rates / rates.sum())
        rows = random.normal(centers[kinds], _SPREAD * (high - low))
        is_noise = random.random(ORDERS_PER_TICK) < _NOISE_SHARE
        rows[is_noise] = random.uniform(low, high, (is_noise.sum(), len(_RANGES)))
        baskets = [
            "odds and ends" if noise else _KINDS[kind].baskets[turn % len(_KINDS[kind].baskets)]
            for turn, (kind, noise) in enumerate(zip(kinds, is_noise, strict=True))
        ]
        if tick % _STRANGE_EVERY == _STRANGE_EVERY - 1:
            baskets[0], rows[0] = _STRANGE[tick // _STRANGE_EVERY % len(_STRANGE)]
        yield [
            msgspec.json.encode({**dict(zip(_RANGES, row, strict=True)), "basket": basket})
            for row, basket in zip(np.abs(rows).round(3).tolist(), baskets, strict=True)
        ]


def _center(second: float, kind: _Kind) -> list[float]:
    return [
        _interpolate(second, dict(zip(kind.centers, values, strict=True)))
        for values in zip(*kind.centers.values(), strict=True)
    ]


def _interpolate(second: float, values: dict[int, float]) -> float:
    return float(np.interp(second, list(values), list(values.values()), period=_PERIOD))
