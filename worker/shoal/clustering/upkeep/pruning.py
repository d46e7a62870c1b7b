"""What a plan leaves out: faded clusters, unproven newcomers, and the percentile cut."""

from shoal.clustering.machine.compiled import helper
from shoal.clustering.machine.order import percentile
from shoal.clustering.model import ADAPTIVE, IDLE_AGE, LEADER, Model
from shoal.clustering.results import NOISE
from shoal.clustering.upkeep.plan import DROPPED, Plan

FADED = 1 / 3  # of the peak weight, which a cluster reaches 2.2 horizons after its last vector
PROVEN = 25.0
FIRST_CLUSTER = 50  # vectors, unless the stream has ended
MORE_THAN_STRAY = 2.0
GRACE = 0.25  # of the vectors in a horizon


@helper
def review_groups(model: Model, plan: Plan) -> None:
    """Drop the groups that have faded. Hold back light ones that have only just begun.

    A few new vectors may be the start of several clusters, or of one that is remembered.
    """
    status, weight, peak, fresh = model.status[0], plan.floats[0], plan.floats[1], plan.floats[2]
    early = status.maintained < status.vectors < FIRST_CLUSTER and status.groups == 0
    for group in range(status.top):
        weight[group] = peak[group] = fresh[group] = 0.0
    for slot in range(status.top):
        micro, group = model.micro[slot], plan.group[slot]
        weight[group] += micro.weight
        peak[group] += micro.peak
        fresh[group] += micro.weight * (micro.cluster < 0 and micro.first_row >= status.maintained)
    for slot in range(status.top):
        group = plan.group[slot]
        if group < 0:
            continue
        if weight[group] < FADED * peak[group]:
            plan.group[slot] = DROPPED
        elif model.rules[0].algorithm == ADAPTIVE and (
            early or weight[group] < min(PROVEN, 2 * fresh[group])
        ):
            plan.group[slot] = NOISE


@helper
def cut(model: Model, plan: Plan) -> None:
    """Drop idle micro-clusters, and those strictly below the percentile unless they are spared."""
    rules, status, weights, size = model.rules[0], model.status[0], plan.floats[0], 0
    for slot in range(status.top):
        if model.micro[slot].weight > 0:
            weights[size], size = model.micro[slot].weight, size + 1
    threshold = percentile(weights, size, rules.percentile)
    # Until it is full, any pool but a leader's is a plain sample, with nothing lighter than usual.
    sampling = rules.algorithm != LEADER and status.used < rules.capacity
    for slot in range(status.top):
        micro = model.micro[slot]
        if micro.weight == 0 or plan.group[slot] == DROPPED:
            continue
        established = plan.group[slot] >= 0 or micro.weight > MORE_THAN_STRAY
        recent = status.vectors - micro.last_row < GRACE * status.weight
        light = micro.weight < threshold and not (
            rules.protect and (established or recent or sampling)
        )
        if light or status.age - micro.last_age > IDLE_AGE:
            plan.group[slot] = DROPPED
            status.discarded += micro.weight * (light or micro.cluster < 0)
