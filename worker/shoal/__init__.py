"""shoal turns a stream of feature vectors into a live, durable picture of its clusters."""

from typing import TYPE_CHECKING, Any

from shoal import clustering

if TYPE_CHECKING:
    from shoal.clustering import Clusterer

__all__ = ["Clusterer"]


def __getattr__(name: str) -> Any:
    if name == "Clusterer":
        return clustering.Clusterer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
