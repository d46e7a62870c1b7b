"""shoal turns a stream of feature vectors into a live, durable picture of its clusters."""

from typing import TYPE_CHECKING, Any

from shoal import clustering

if TYPE_CHECKING:
    from shoal.clustering import Clusterer, GroupedClusterer

__all__ = ["Clusterer", "GroupedClusterer"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(clustering, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
