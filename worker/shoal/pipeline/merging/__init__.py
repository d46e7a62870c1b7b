"""From the states of all partitions to one view of the whole topic, with no I/O."""

from shoal.clustering.merging.merger import warm_up
from shoal.pipeline.merging.merged_view import MergedView
from shoal.pipeline.merging.partitions import PartitionStatus

__all__ = ["MergedView", "PartitionStatus", "warm_up"]
