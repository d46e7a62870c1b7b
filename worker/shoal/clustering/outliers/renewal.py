"""Renew the reference, and set its limit from how remote the recent vectors were."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, Floats, Singles
from shoal.clustering.compiler.jit import allocating_helper, allocating_kernel, helper
from shoal.clustering.features.state import has_embeddings
from shoal.clustering.model import Model
from shoal.clustering.online.intake import to_coordinates
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.order_statistics import select
from shoal.clustering.outliers.prototypes import copy_reference, fit_reference
from shoal.clustering.outliers.state import COMPACT_PROTOTYPES, PROTOTYPES, SAMPLE, Reference

FIRST_RENEWAL = 14  # vectors
GROWTH, INTERVAL = 1.2, 0.25  # A renewal is due at this many times the vectors, or horizons later.
FEWEST_SAMPLES = 8
# A limit lies above the 90th percentile by so many steps, each its distance from the median, and so
# many variances along the principal axis. Under 1 in 10,000 vectors of any Gaussian pass this one.
GAUSSIAN_STEPS, GAUSSIAN_VARIANCES = 2.6, 5.6
# If this share passes a lower limit, with steps by ratio, the tail is more than a Gaussian has. The
# excess is then taken for anomalies. On a line, the variances count double.
EXCESS, EXCESS_STEPS, EXCESS_VARIANCES = 0.005, 1.2, 1.5
UNCERTAINTY = 3.0  # standard errors of a small sample's percentiles
# An embedding is unusual, or a stranger, at so many steps. Their distances have no long tail.
UNUSUAL_STEPS, STRANGER_STEPS = 0.5, 2.3


@allocating_helper
def _percentiles(values: Singles, size: int) -> tuple[float, float]:
    copy = np.zeros(size)
    for k in range(size):
        copy[k] = values[k]
    return select(copy, size, size // 2), select(copy, size, size * 9 // 10)


@helper
def _set_limit(reference: Reference, remoteness: Singles, size: int, rank: float) -> None:
    median, high, beyond = reference.median, reference.high, 0
    margin = 1 + UNCERTAINTY / math.sqrt(size)
    limit = high + margin * (GAUSSIAN_STEPS * (high - median) + GAUSSIAN_VARIANCES / rank)
    steps = high * ((high / max(median, 1e-30)) ** EXCESS_STEPS - 1)
    onset = high + margin * max(steps, EXCESS_VARIANCES / min(rank, len(reference.prototypes) / 2))
    for k in range(size):
        beyond += int(remoteness[k] > onset)
    reference.limit = onset if onset < limit and beyond > EXCESS * size + 4 else limit


@helper
def _variance_of_unit_vectors(pool: Pool, center: Floats) -> float:
    variance = 1.0
    for slot in range(pool.top):
        share = pool.micro[slot].weight / pool.weight
        for j in range(pool.width):
            center[j] += share * pool.means[slot, j]
    for j in range(pool.width):
        variance -= center[j] ** 2
    return variance


@allocating_helper
def _fit_pending(model: Model, workspace: Workspace) -> float:
    pool, scale, count = model.pool, model.features.scale, 0
    shares, scatters = np.zeros(pool.used), np.zeros(pool.used)
    points = np.zeros((pool.used + LANES, pool.width), np.float32)
    for slot in range(pool.top):
        if pool.micro[slot].weight > 0:
            shares[count] = pool.micro[slot].weight / pool.weight
            scatters[count] = pool.micro[slot].scatter
            to_coordinates(scale, pool.means, slot, points, count)
            count += 1
    reference = model.norms.pending
    reference.count = COMPACT_PROTOTYPES if model.rules.compact else PROTOTYPES
    return fit_reference(reference, model, workspace, shares, scatters, points)


@allocating_kernel
def renew_norms(model: Model, workspace: Workspace, final: bool) -> None:
    """If that is due. At the `final` maintenance of a file, all of it has become normal."""
    pool, clock, norms = model.pool, model.clock, model.norms
    due = clock.vectors >= GROWTH * norms.renewed or clock.age >= norms.renewed_age + 0.9 * INTERVAL
    possible = model.rules.summarises and pool.used > 0
    if not (possible and (due or final or norms.active.limit == math.inf)):
        return
    reference, size = norms.pending, min(norms.sampled, SAMPLE)
    copy_reference(reference, norms.active)
    workspace.has_prototypes = False
    rank = _fit_pending(model, workspace)
    if size >= FEWEST_SAMPLES:
        reference.median, reference.high = _percentiles(norms.remoteness, size)
        _set_limit(reference, norms.remoteness, size, rank)
    if not norms.active.count:
        copy_reference(reference, norms.active)
    norms.unusual = norms.farthest = math.inf
    if has_embeddings(model.features) and size >= SAMPLE // 4:
        median, high = _percentiles(norms.nearest, size)
        variance = _variance_of_unit_vectors(pool, np.zeros(pool.width))
        norms.unusual = math.sqrt(max(high + UNUSUAL_STEPS * (high - median), variance / 4, 1e-9))
        norms.farthest = math.sqrt(max(high + STRANGER_STEPS * (high - median), variance, 1e-9))
    norms.renewed, norms.renewed_age = clock.vectors, clock.age
    # The sample then covers about three renewals.
    interval = min((GROWTH - 1) * clock.vectors, INTERVAL * pool.weight / min(clock.age + 1e-9, 1))
    norms.stride = int(min(3 * interval / SAMPLE + 1 + model.rules.compact, 2.0**30))
