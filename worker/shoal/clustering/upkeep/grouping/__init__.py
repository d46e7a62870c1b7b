"""Clusters for `adaptive`: groups of micro-clusters of any shape, size and number.

`graph` links each micro-cluster to its neighbours, `valleys` joins them until a valley in the
density stops it, `borders` leaves out the noise, and `axes` splits what is two-sided.
"""

from shoal.clustering.machine.compiled import helper
from shoal.clustering.model import Model
from shoal.clustering.upkeep.grouping.axes import split_two_sided
from shoal.clustering.upkeep.grouping.borders import draw_borders
from shoal.clustering.upkeep.grouping.graph import survey
from shoal.clustering.upkeep.grouping.valleys import join_neighbours
from shoal.clustering.upkeep.plan import Plan


@helper
def group_micro_clusters(model: Model, plan: Plan, support: float) -> None:
    """Fill in each slot's group, which goes by one of its slots, and its reach and limit."""
    terrain = survey(model, plan)
    join_neighbours(model, plan, terrain, support)
    draw_borders(model, plan, terrain, support)
    split_two_sided(model, plan, terrain.dimension)
