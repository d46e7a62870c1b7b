"""What a model holds for judging vectors."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, SingleRows, Singles, zeros
from shoal.clustering.compiler.structs import struct
from shoal.clustering.features.state import Scale

PROTOTYPES = 4 * LANES
SAMPLE = 1024  # distances; that fixes their 90th percentile within a twentieth of a deviation
STRANGEST = 8
REASONS = 3  # each a column or -1, its value, and the expected one
ROW, SCORE, AGE, TIME, FIRST_REASON = range(5)  # the columns of the strangest


@struct
class Reference:
    """The data as it once was, in a scale of its own that no later value can stretch.

    Each prototype is the mean of a share of the weight. A vector's remoteness is its mean square
    distance to the nearest such share, in units of the data's variance.
    """

    scale: Scale
    prototypes: SingleRows  # a row for each feature; there is none in an empty reference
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
    sample: SingleRows
    sampled: int = 0
    stride: int = 1
    # For embeddings, the distances from every mean past which one is unusual, and a stranger.
    unusual: float = math.inf
    farthest: float = math.inf
    strangest: FloatRows  # recent outliers; a free row has no score


def scale_of_width(width: int) -> Scale:
    return Scale(
        width=width,
        origin_low=zeros((width,), np.float64),
        origin_high=zeros((width,), np.float64),
        stretch=zeros((width,), np.float64),
        log_gain=zeros((width,), np.float32),
        steps=zeros((0,), np.float64),
    )


def new_reference(dimensions: int, width: int) -> Reference:
    return Reference(
        scale=scale_of_width(width),
        prototypes=zeros((dimensions, PROTOTYPES), np.float32),
        scatters=zeros((PROTOTYPES,), np.float32),
    )


def new_norms(sample: int = SAMPLE, strangest: int = STRANGEST) -> Norms:
    return Norms(
        active=NO_REFERENCE,
        pending=NO_REFERENCE,
        sample=np.zeros((sample, 2), np.float32),
        strangest=np.zeros((strangest, FIRST_REASON + 3 * REASONS)),
    )


# Models share these until they have their own, and nothing writes to them.
NO_REFERENCE = new_reference(0, 0)
NO_NORMS = new_norms(0, 0)
