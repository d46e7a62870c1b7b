"""Arrays in, clusters out: no Kafka, clock, files or metrics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shoal.clustering.clusterer import Clusterer, warm_up
    from shoal.clustering.groups.clusterer import GroupedClusterer, warm_up_groups

__all__ = ["Clusterer", "GroupedClusterer", "warm_up", "warm_up_groups"]


def __getattr__(name: str) -> Any:
    # Importing numba takes a while, and readers of settings and messages do not need it.
    if name in __all__:
        module = "groups.clusterer" if "group" in name.lower() else "clusterer"
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
