"""Renew the reference, and set its limit from how remote the recent vectors were."""

import math

import numpy as np

from shoal.clustering.arrays import Singles
from shoal.clustering.model import Model
from shoal.clustering.online.intake import coordinates
from shoal.clustering.outliers.prototypes import fit_reference
from shoal.clustering.outliers.state import NO_NORMS, SAMPLE, Reference, new_norms, new_reference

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


def _percentiles(values: Singles) -> tuple[float, float]:
    ordered = np.sort(values)
    return float(ordered[len(values) // 2]), float(ordered[len(values) * 9 // 10])


def _set_limit(reference: Reference, remoteness: Singles, rank: float) -> None:
    median, high = _percentiles(remoteness)
    margin = 1 + UNCERTAINTY / math.sqrt(len(remoteness))
    limit = high + margin * (GAUSSIAN_STEPS * (high - median) + GAUSSIAN_VARIANCES / rank)
    steps = high * ((high / max(median, 1e-30)) ** EXCESS_STEPS - 1)
    onset = high + margin * max(steps, EXCESS_VARIANCES / min(rank, len(reference.prototypes) / 2))
    if onset < limit and np.count_nonzero(remoteness > onset) > EXCESS * len(remoteness) + 4:
        limit = onset
    reference.median, reference.high, reference.limit = median, high, limit


def renew_norms(model: Model, embeddings: bool, final: bool) -> None:
    """If that is due. At the `final` maintenance of a file, all of it has become normal."""
    pool, clock, scale = model.pool, model.clock, model.features.scale
    if clock.vectors < FIRST_RENEWAL or not pool.used:
        return
    if model.norms is NO_NORMS:
        model.norms = new_norms(SAMPLE * model.rules.summarises)
    norms = model.norms
    due = clock.vectors >= GROWTH * norms.renewed or clock.age >= norms.renewed_age + 0.9 * INTERVAL
    if not (model.rules.summarises and (due or final or norms.active.limit == math.inf)):
        return
    slots = np.flatnonzero(pool.micro["weight"] > 0)
    micro, points = pool.micro[slots], coordinates(scale, pool.means, slots)
    reference, sample = new_reference(pool.dimensions, pool.width), norms.sample[: norms.sampled]
    rank = fit_reference(reference, micro, points, scale, model.features.cosine)
    if len(sample) >= FEWEST_SAMPLES:
        _set_limit(reference, sample[:, 0], rank)
    norms.unusual = norms.farthest = math.inf
    if embeddings and len(sample) >= SAMPLE // 4:
        median, high = _percentiles(sample[:, 1])
        center = (micro["weight"][:, None] * pool.means[slots]).sum(axis=0) / micro["weight"].sum()
        variance = 1 - float(np.square(center).sum())  # They have unit length.
        norms.unusual = math.sqrt(max(high + UNUSUAL_STEPS * (high - median), variance / 4, 1e-9))
        norms.farthest = math.sqrt(max(high + STRANGER_STEPS * (high - median), variance, 1e-9))
    norms.active = norms.pending if len(norms.pending.prototypes) else reference
    norms.pending, norms.renewed, norms.renewed_age = reference, clock.vectors, clock.age
    # The sample then covers about three renewals.
    interval = min((GROWTH - 1) * clock.vectors, INTERVAL * pool.weight / min(clock.age + 1e-9, 1))
    norms.stride = min(int(3 * interval / SAMPLE) + 1, 2**30)
