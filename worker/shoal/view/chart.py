"""What the time chart draws."""

from typing import Literal

from msgspec import Struct

MOST_CLUSTERS = 512  # The page shows this many. Lighter ones are only counted.


class Chart(Struct, frozen=True):
    """Column i spans `starts[i]` to `ends[i]`. A cluster has a value only in some columns.

    The values are counts of records in a report, and shares of the recent weight on a live page.
    `outside` counts the records whose time is missing, or too far from the others' to be drawn.
    """

    values: Literal["records", "shares"]
    axis: Literal["time", "rows", "vectors"]
    starts: list[float]
    ends: list[float]
    noise: list[float]
    clusters: dict[int, dict[int, float]]
    outside: int = 0
