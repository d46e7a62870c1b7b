"""The `clustering` settings, which are also the arguments of `Clusterer`, and the input limits."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from shoal.errors import SettingsError

MAX_DIMENSIONS = 16_384
USUAL_CAPACITY, ADAPTIVE_CAPACITY, MAX_CAPACITY = 256, 1024, 4096
# An `adaptive` model with at most this capacity is one of many, such as a group's. It is compact:
# its pool and its samples start smaller, and grow with the data.
GROUP_CAPACITY = 64
MAX_MAGNITUDE = 1e100  # squares of larger values, summed, could overflow
# Up to this many dimensions, each micro-cluster keeps a sum of squares for each. In a wider pool
# they share one row, since a row each would double its size.
OWN_SQUARES_UP_TO = 128

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MAX_HORIZON = 10**15
_LONGEST = 999_999_999  # seconds, about 32 years


def parse_duration(value: object) -> timedelta:
    """Read `500ms`, `2s`, `15m`, `6h`, `1d` or `2w`."""
    if isinstance(value, str) and (match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", value)):
        value = timedelta(seconds=min(float(match[1]) * _UNIT_SECONDS.get(match[2], 0), _LONGEST))
    if not isinstance(value, timedelta) or value <= timedelta(0):
        raise ValueError("must be a positive duration such as 500ms, 2s, 15m, 6h or 1d")
    return value


def _parse_horizon(value: object) -> int | timedelta | Literal["auto"] | None:
    if value is None:
        return None
    if isinstance(value, str) and value == "auto":
        return "auto"
    try:
        vectors = float(str(value))
    except ValueError:
        return parse_duration(value)
    if not (1 <= vectors <= _MAX_HORIZON and vectors.is_integer()):
        raise ValueError("must be a positive whole number of vectors, a duration, auto, or null")
    return int(vectors)


class Section(BaseModel):
    """A group of settings: immutable, and strict about keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )


Kind = Literal["number", "log", "category", "ignore"]


class Feature(Section):
    """How one field is compared. Without a `kind`, that is inferred."""

    kind: Kind | None = None
    weight: float = Field(1.0, ge=1e-6, le=1e6)
    missing: tuple[float, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_kind(cls, value: object) -> object:
        return {"kind": value} if isinstance(value, str) else value


def _keys_as_text(value: object) -> object:
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else value


Horizon = Annotated[int | timedelta | Literal["auto"] | None, BeforeValidator(_parse_horizon)]


class ClusteringSettings(Section):
    algorithm: Literal["adaptive", "leader", "agglomerative"] = Field(
        "adaptive", description="How vectors become clusters."
    )
    horizon: Horizon = Field(
        "auto",
        description="Weight falls by a factor of e per horizon: a number of vectors, or a duration "
        "of record time such as `15m`. `auto` is the longer of 10,000 vectors and 15 minutes, and "
        "`null` never forgets.",
    )
    clusters: int | None = Field(
        None,
        ge=1,
        le=MAX_CAPACITY,
        description="Exactly this many clusters, if the data has them. For `adaptive` only.",
    )
    metric: Literal["auto", "euclidean", "cosine"] = Field(
        "auto", description="`auto` is cosine for unit-length vectors."
    )
    scale: Literal["range", "none"] = Field(
        "range", description="`range` makes features of any unit comparable. Cosine never scales."
    )
    features: Annotated[dict[str, Feature], BeforeValidator(_keys_as_text)] = Field(
        {},
        description="By field name or column number: `number`, `log`, `category` or `ignore`, or "
        "a mapping of `kind`, `weight` and `missing`. What is not listed is inferred.",
    )
    capacity: int | None = Field(
        None,
        ge=2,
        le=MAX_CAPACITY,
        description="Most micro-clusters per model. `null` is 1,024 for `adaptive`, or as few "
        "as 256 past 2,048 dimensions, 256 for the others, and 64 for each group of any.",
    )
    radius: float = Field(0.1, gt=0, description="The reach of a `leader`, in scaled units.")
    cut_percentile: float = Field(
        45.0,
        ge=0,
        le=100,
        description="Micro-clusters lighter than this percentile are dropped as noise. 0 is off.",
    )
    protect_established: bool = Field(
        True, description="The cut spares what is clearly heavier than stray points would be."
    )

    @field_validator("clusters")
    @classmethod
    def _needs_adaptive(cls, clusters: int | None, info: ValidationInfo) -> int | None:
        if clusters and info.data.get("algorithm", "adaptive") != "adaptive":
            raise ValueError("only the `adaptive` algorithm can be given a number of clusters")
        return clusters

    def capacity_for(self, dimensions: int) -> int:
        """By default, the means of a pool take at most 16 MiB, unless they are very wide."""
        finest = ADAPTIVE_CAPACITY if self.algorithm == "adaptive" else USUAL_CAPACITY
        return self.capacity or max(USUAL_CAPACITY, min(finest, 2**21 // dimensions))


_latest = [ClusteringSettings()]


def checked_settings(values: dict[str, Any]) -> ClusteringSettings:
    """Models that are made one after another with the same settings share them."""
    try:
        settings, latest = ClusteringSettings.model_validate(values), _latest[0]
        same = settings == latest and settings.model_fields_set == latest.model_fields_set
        _latest[0] = settings = latest if same else settings
        return settings
    except ValidationError as error:
        first = error.errors()[0]
        unknown = first["type"] == "extra_forbidden"
        reason = "no such setting" if unknown else first["msg"].removeprefix("Value error, ")
        raise SettingsError(f"{first['loc'][0]}: {reason}") from None
