"""Whether a cluster is really new, or the grouping has only just told it apart."""

import math

from shoal.clustering.arrays import Integers
from shoal.clustering.grouping.summary import NEW_AGE
from shoal.clustering.model import Model
from shoal.clustering.online.pool import mean_age

WARM_UP = 100  # vectors
SURE = 3.0  # The ages of a steady source's vectors vary about as much as their mean.


def is_novel(model: Model, slots: Integers) -> bool:
    """Its vectors are much younger than the model's, by more than chance would make them."""
    pool, now = model.pool, model.clock.vectors
    weights = pool.micro["weight"][slots]
    weight = float(weights.sum())
    age = now - float((weights * pool.micro["mean_row"][slots]).sum()) / weight
    ratio = age / mean_age(pool, now)
    return (
        now > WARM_UP and ratio < NEW_AGE and -math.log(max(ratio, 1e-9)) * math.sqrt(weight) > SURE
    )
