"""What a model holds for judging vectors."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, SingleRows, Singles, padded, zeros
from shoal.clustering.compiler.structs import reset, struct
from shoal.clustering.features.state import Scale

PROTOTYPES, COMPACT_PROTOTYPES = 4 * LANES, LANES
SAMPLE = 1024  # distances; that fixes their 90th percentile within a twentieth of a deviation
STRANGEST, COMPACT_STRANGEST = 8, 3
REASONS = 3  # each a column or -1, its value, and the expected one
ROW, SCORE, AGE, TIME, FIRST_REASON = range(5)  # the columns of the strangest


@struct
class Reference:
    """The data as it once was, in a scale of its own that no later value can stretch.

    Each prototype is the mean of a share of the weight. A vector's remoteness is its mean square
    distance to the nearest such share, in units of the data's variance.
    """

    scale: Scale
    count: int = 0  # of prototypes, which is 0 until it has been fitted
    prototypes: SingleRows  # a row for each feature
    scatters: Singles
    # Of the remoteness. The limit is infinite until there is a sample to set it by.
    median: float = 0.0
    high: float = 0.0  # the 90th percentile
    limit: float = math.inf


@struct
class Norms:
    """A reference waits for one renewal before it is used, so a fault cannot vouch for itself."""

    active: Reference
    pending: Reference
    renewed: int = 0  # the vector count
    renewed_age: float = 0.0
    # A ring of recent vectors' remoteness, and their squared distance to the nearest mean.
    remoteness: Singles
    nearest: Singles
    sampled: int = 0
    stride: int = 1
    # For embeddings, the distances from every mean past which one is unusual, and a stranger.
    unusual: float = math.inf
    farthest: float = math.inf
    strangest: FloatRows  # recent outliers
    kept: int = 0  # how many of its rows are in use


def _new_reference(dimensions: int) -> Reference:
    width = padded(dimensions)
    return Reference(
        scale=Scale(
            width=width,
            origin_low=zeros((width,), np.float64),
            origin_high=zeros((width,), np.float64),
            stretch=zeros((width,), np.float64),
            log_gain=zeros((width,), np.float32),
            steps=zeros((0,), np.float64),
        ),
        prototypes=zeros((dimensions, PROTOTYPES), np.float32),
        scatters=zeros((PROTOTYPES,), np.float32),
    )


def new_norms(dimensions: int, strangest: int = STRANGEST) -> Norms:
    """With no dimensions, for a model that needs no reference."""
    return Norms(
        active=_new_reference(dimensions),
        pending=_new_reference(dimensions),
        remoteness=zeros((SAMPLE * (dimensions > 0),), np.float32),
        nearest=zeros((SAMPLE * (dimensions > 0),), np.float32),
        strangest=np.zeros((strangest, FIRST_REASON + 3 * REASONS)),
    )


def clear_norms(norms: Norms) -> None:
    for part in norms, norms.active, norms.pending:
        reset(part)


NO_NORMS = new_norms(0, 0)  # Models share these until they have their own.
