"""A cluster's label: its traits beside the rest of the model's clusters."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.features.layout import Layout
from shoal.clustering.model import Model
from shoal.clustering.online.intake import coordinates
from shoal.clustering.online.pool import TALLIED, Pool
from shoal.clustering.traits import (
    MOST_TRAITS,
    Trait,
    column_name,
    label_of,
    number,
    strongest_traits,
)

# Within this share of its radius from the others' centre, as a ring is, a cluster has no traits.
CENTRAL = 0.25


class Sums(NamedTuple):
    """Of some micro-clusters, by weight. Those of the rest are the whole's less a cluster's."""

    slots: int
    weight: float
    values: Floats  # of each column, in the input's units
    places: Floats  # and as the model compares it
    tallies: list[dict[float, float]]  # of each category field, by code

    def without(self, part: "Sums") -> "Sums":
        tallies = [
            {code: whole[code] - weight for code, weight in own.items()}  # No others are asked for.
            for whole, own in zip(self.tallies, part.tallies, strict=True)
        ]
        weight = max(self.weight - part.weight, 1e-15 * self.weight)
        values, places = self.values - part.values, self.places - part.places
        return Sums(self.slots - part.slots, weight, values, places, tallies)


def tallies_of(pool: Pool, slots: Integers) -> list[dict[float, float]]:
    """For each category field, the weight of each code, heaviest first."""
    result = []
    for first in range(0, pool.tallies.shape[1], TALLIED):
        tallies = pool.tallies[slots, first : first + TALLIED].ravel()
        tallies = tallies[tallies["weight"] > 0]
        codes, which = np.unique(tallies["code"], return_inverse=True)
        weights = np.bincount(which, tallies["weight"])
        order = np.argsort(-weights, kind="stable")
        result.append(dict(zip(codes[order].tolist(), weights[order].tolist(), strict=True)))
    return result


def sums_of(model: Model, pool: Pool, slots: Integers) -> Sums:
    weights, count = pool.micro["weight"][slots, None], model.features.columns
    points = coordinates(model.features.scale, pool.means, slots)[:, :count]
    values, places = ((weights * rows).sum(axis=0) for rows in (pool.means[slots, :count], points))
    return Sums(len(slots), float(weights.sum()), values, places, tallies_of(pool, slots))


def label(
    layout: Layout,
    texts: dict[float, str],
    own: Sums,
    rest: Sums,
    center: list[float | None],
    radii: tuple[float, float],
) -> str:
    """`radii` are the cluster's in the input's units, and as the model compares them."""
    others, contrasts = None, np.zeros(layout.columns)
    if rest.slots:
        others = rest.values / rest.weight
        contrasts = own.places / own.weight - rest.places / rest.weight
    traits = strongest_traits(layout.names, np.array(center, float), others, contrasts, MOST_TRAITS)
    for column, here, elsewhere in zip(layout.categories, own.tallies, rest.tallies, strict=True):
        code, weight = next(iter(here.items()), (0.0, 0.0))
        share = weight / own.weight
        lead = share - elsewhere.get(code, 0.0) / rest.weight if rest.slots else 0.0
        if share >= 0.5 and (lead > 1e-9 or not rest.slots):
            traits.insert(
                0, Trait(column_name(layout.names, column), texts[code], None, lead, True)
            )
    gap = math.hypot(*contrasts.tolist(), *(t.contrast for t in traits if t.is_category))
    if rest.slots and gap < CENTRAL * radii[1]:
        return f"central, radius {number(radii[0])}"
    return label_of(traits)
