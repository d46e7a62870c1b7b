"""Arrays in, clusters out: no Kafka, clock, files or metrics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shoal.clustering.clusterer import Clusterer
    from shoal.clustering.first_start import warm_up, warm_up_groups
    from shoal.clustering.groups.clusterer import GroupedClusterer

__all__ = ["Clusterer", "GroupedClusterer", "warm_up", "warm_up_groups"]

_MODULES = {"Clusterer": "clusterer", "GroupedClusterer": "groups.clusterer"}


def __getattr__(name: str) -> Any:
    # Importing numba takes a while, and readers of settings and messages do not need it.
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'first_start')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
