"""From the states of all partitions to one view of the whole topic, with no I/O."""

from shoal import clustering
from shoal.clustering.merge import merger
from shoal.pipeline.merging.merged_ids import Lookup, MergedIdFinder, MergedModel
from shoal.pipeline.merging.merged_view import MergedView
from shoal.pipeline.merging.partitions import PartitionStatus

__all__ = ["Lookup", "MergedIdFinder", "MergedModel", "MergedView", "PartitionStatus", "warm_up"]


def warm_up() -> None:
    """Compile merging, and also learning, which replays the partitions' journals."""
    clustering.warm_up()
    merger.warm_up()
