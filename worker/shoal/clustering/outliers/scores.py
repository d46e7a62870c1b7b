"""A vector's score is its distance to the nearest micro-cluster in a cluster, over its limit."""

from shoal.clustering.compiler.jit import inlined
from shoal.clustering.results import OUTLIER_THRESHOLD


@inlined
def outlier_score(distance: float, limit: float) -> float:
    return distance / limit


@inlined
def is_outlier(square: float, limit: float) -> bool:
    """From the squared distance, which spares the root."""
    return square > (OUTLIER_THRESHOLD * limit) ** 2
