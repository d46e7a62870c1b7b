"""From the states of all partitions to one view of the whole topic, with no I/O."""

from shoal.clustering.merging.merger import warm_up
from shoal.pipeline.merging.parts import Standing
from shoal.pipeline.merging.whole import Whole

__all__ = ["Standing", "Whole", "warm_up"]
