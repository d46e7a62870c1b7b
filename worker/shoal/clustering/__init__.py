"""Arrays in, clusters out: no Kafka, clock, files or metrics."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shoal.clustering.clusterer import Clusterer, warm_up

__all__ = ["Clusterer", "warm_up"]


def __getattr__(name: str) -> Any:
    # Importing numba takes a while, and readers of settings and messages do not need it.
    if name in __all__:
        from shoal.clustering import clusterer

        return getattr(clusterer, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
