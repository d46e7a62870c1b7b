"""Numbers, times, ids and users' text as people read them."""

import colorsys
import json
import math
from datetime import UTC, datetime

from shoal.clustering.results import Example

_MOST_DIGITS = 15


def printable(text: str, limit: int = 200) -> str:
    """Shorten users' text, and escape the control characters that a terminal would interpret."""
    shown = "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode()
        for char in text[:limit]
    )
    return f"{shown}…" if len(text) > limit else shown


def number(value: float, *, beside: float = 0.0) -> str:
    """Three significant digits, or more if needed to tell `value` from `beside`."""
    digits = 3
    if value and (gap := abs(value - beside)):
        extra = math.floor(math.log10(abs(value))) - math.floor(math.log10(gap))
        digits = min(max(digits, extra + 2), _MOST_DIGITS)
    if 10 ** (digits - 1) <= abs(value) < 10**_MOST_DIGITS:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def moment(timestamp: float | None, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    """A record's time in UTC. Producers set it, so it can lie beyond any calendar."""
    if timestamp is None:
        return "-"
    try:
        return datetime.fromtimestamp(timestamp, UTC).strftime(pattern)
    except (OverflowError, ValueError, OSError):
        return f"{timestamp:g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def colour(cluster_id: int) -> str:
    """Hues a golden angle apart, so that ids close in number differ most."""
    hue = (212 + 137.508 * cluster_id) % 360 / 360
    lightness = (0.58, 0.56, 0.44)[cluster_id % 3]
    channels = colorsys.hls_to_rgb(hue, lightness, 0.7)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def kept_fields(example: Example, limit: int) -> list[tuple[str, str]]:
    """The names and values of the fields that `input.keep` copied from a record."""
    return [
        (printable(name), printable(value if isinstance(value, str) else _as_json(value), limit))
        for name, value in example.fields.items()
    ]


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
