"""Numbers, times, ids and users' text as people read them."""

import colorsys
import json
import re
import unicodedata
from datetime import UTC, datetime

from shoal.clustering.results import Example

_JOINER = "\u200d"
_LINE_BREAK = re.compile(r"\r\n|[\r\n\x85\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def printable(text: str, limit: int = 200, *, lines: bool = False) -> str:
    """Users' text as written, on one line unless `lines`. If it is shortened, it ends in …

    Only what would command a terminal, or reverse the letters, is spelled out.
    """
    if len(text) > limit:
        while limit > 1 and _belong_together(text[limit - 1], text[limit]):
            limit -= 1
        text = f"{text[:limit]}…"
    text = _LINE_BREAK.sub("\n", text) if lines else _LINE_BREAK.sub(" ", text).replace("\t", " ")
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _belong_together(before: str, after: str) -> bool:
    """As a letter and its accent do, or the parts of an emoji."""
    is_modifier = unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
    return is_modifier or _JOINER in (before, after)


def moment(timestamp: float | None) -> str:
    """A record's time in UTC. Producers set it, so it can lie beyond any calendar."""
    if timestamp is None:
        return "-"
    try:
        return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (OverflowError, ValueError, OSError):
        return f"{timestamp:g}"


def reading(value: float | str | None) -> str:
    """A value from a record, without the digits that single precision made up."""
    if value is None:
        return "missing"
    if isinstance(value, str):
        return printable(value)
    return f"{round(value, 2):,.15g}" if abs(value) >= 1e5 else f"{value:,.7g}"


def duration(seconds: float) -> str:
    """
    >>> duration(3.2), duration(200), duration(90_000), duration(1e6)
    ('3 s', '3 min', '25 h', '11 days')
    """
    for size, unit in (86_400, "days"), (3600, "h"), (60, "min"):
        if seconds >= 2 * size:
            return f"{seconds // size:,.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def colour(cluster_id: int) -> str:
    """Hues a golden angle apart, so that ids close in number differ most."""
    hue = (212 + 137.508 * cluster_id) % 360 / 360
    lightness = (0.58, 0.56, 0.44)[cluster_id % 3]
    channels = colorsys.hls_to_rgb(hue, lightness, 0.7)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def kept_fields(example: Example, limit: int, *, lines: bool = False) -> list[tuple[str, str]]:
    """The names and values of the fields that `input.keep` copied from a record."""
    return [
        (printable(name), printable(_as_text(value), limit, lines=lines))
        for name, value in example.fields.items()
    ]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
