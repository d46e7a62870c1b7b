"""What a model knows of its features, and the scale that follows from that."""

import math
from typing import Annotated, Any, Final

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import FloatRows, Floats, Integers, Singles, padded, record_type, zeros
from shoal.clustering.compiler.jit import inlined
from shoal.clustering.compiler.structs import struct
from shoal.clustering.features.layout import Layout
from shoal.clustering.settings import ClusteringSettings

AUTO, EUCLIDEAN, COSINE = range(3)
# A dimension's kind. The first three are measurements.
INFERRED, NUMBER, LOG, CODE_BIT, UNUSED = range(5)

SAMPLE = 128  # rows; enough to tell a tenth of the values from the rest
EMBEDDING_DIMENSIONS = 32
MOST_COUNTED = 2**30
SMALLEST_RANGE = 1e-100
FLAT = 1 / SMALLEST_RANGE  # the stretch of a feature that has not varied yet

FEATURE = record_type(
    # These count vectors, once the pool has gaps, and stop at `MOST_COUNTED`.
    ("readings", "i4"),  # since it began, or last stopped
    ("gap", "i4"),  # since its last reading
    ("longest_gap", "i4"),
    # From the settings:
    ("weight", "f4"),
    ("kind", "i1"),
    # From the sample:
    ("unrelated", "?"),  # It has a few levels, which say nothing of the other features.
    ("levels", "i2"),  # the most distinct values that it has shown
    ("far_below", "?"),  # A few of its values lie far below the rest.
    ("far_above", "?"),
    ("usual_low", "f8"),  # without the far values
    ("usual_high", "f8"),
    ("knee", "f8"),  # Above this, values are compared by ratio. It is 0 if none are.
    ("step", "f8"),  # of the grid that its readings are rounded to, or 0
    # From the whole stream:
    ("low", "f8"),  # Its range, which grows at once and shrinks slowly.
    ("high", "f8"),
    ("lowest", "f8"),  # of all readings up to the last maintenance
    ("highest", "f8"),
)
FeatureRecords = Annotated[NDArray[Any], FEATURE, 1]


@struct
class Scale:
    """A coordinate is the value's distance from the origin, times the stretch.

    The origin is an interval, which for most features is a point. A wider one hides the
    differences within it. Where the log gain is not 0, a coordinate x then becomes
    log2(1 + x) times that.
    """

    width: Final[int]
    origin_low: Floats
    origin_high: Floats
    stretch: Floats
    log_gain: Singles
    steps: Floats  # A reading is moved by up to half of this before it is learned.
    linear: bool = False  # whether every origin is a point, and every log gain 0
    any_step: bool = False


@struct
class Features:
    columns: Final[int]  # The dimensions past these are bits of category codes.
    each: FeatureRecords  # for each dimension
    categories: Integers  # their columns
    scale: Scale
    metric: int
    cosine: bool = False  # what applies for now, while the metric is AUTO
    unit_vectors: int = 0
    missing_readings: int = 0
    recent_low: Floats  # since the last maintenance
    recent_high: Floats
    # Raw rows without repeats, which fade from it as their weight does from the pool.
    sample: FloatRows
    sampled: int = 0
    fresh: int = 0  # rows that it has taken since the last inference
    next_sampled: int = 0  # the number of the next vector to take
    first_inference: int = 0  # the vector count before which the sample is not to be trusted


def new_features(settings: ClusteringSettings, layout: Layout) -> Features:
    width, each = padded(layout.dimensions), np.zeros(layout.dimensions, FEATURE)
    each["usual_low"] = each["low"] = each["lowest"] = math.inf
    each["usual_high"] = each["high"] = each["highest"] = -math.inf
    metric = ("auto", "euclidean", "cosine").index(settings.metric)
    features = Features(
        columns=layout.columns,
        each=each,
        categories=np.array(layout.categories) if layout.categories else zeros((0,), np.int64),
        scale=Scale(
            width=width,
            origin_low=_filled(width, 0.0),
            origin_high=_filled(width, 0.0),
            stretch=_filled(width, 1.0),
            log_gain=zeros((width,), np.float32),
            steps=_filled(width, 0.0),
        ),
        metric=metric,
        recent_low=_filled(width, math.inf),
        recent_high=_filled(width, -math.inf),
        sample=zeros((int(metric != COSINE), layout.columns), np.float64),
    )
    features.scale.origin_low[: layout.dimensions] = -math.inf
    features.scale.origin_high[: layout.dimensions] = math.inf
    apply_settings(features, layout)
    return features


def _filled(width: int, value: float) -> Floats:
    array = zeros((width,), np.float64)
    array.fill(value)
    return array


def apply_settings(features: Features, layout: Layout) -> None:
    """They reach the scale at the next maintenance."""
    kinds, weights = features.each["kind"], features.each["weight"]
    kinds[:], weights[:] = INFERRED, 1.0
    for column, feature in layout.listed.items():
        kinds[column] = {None: INFERRED, "number": NUMBER, "log": LOG}.get(feature.kind, UNUSED)
        weights[column] = feature.weight
    for place, column in enumerate(layout.categories):
        kinds[layout.bits_of(place)], weights[layout.bits_of(place)] = CODE_BIT, weights[column]


@inlined
def has_embeddings(features: Features) -> bool:
    return features.cosine and features.columns >= EMBEDDING_DIMENSIONS


@inlined
def sample_is_full(features: Features) -> bool:
    """Whether it has filled its array, but not `SAMPLE` rows. Cosine needs no sample."""
    return features.sampled == len(features.sample) < SAMPLE and features.metric != COSINE


def grow_sample(features: Features) -> None:
    if features.sampled == len(features.sample) < SAMPLE and features.metric != COSINE:
        sample = np.zeros((min(max(4 * features.sampled, 2), SAMPLE), features.columns))
        sample[: features.sampled] = features.sample
        features.sample = sample
