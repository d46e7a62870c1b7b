"""The values at each path, over the records of a sample."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, time
from functools import cached_property
from typing import Any

from shoal.clustering.settings import MAX_MAGNITUDE
from shoal.formats.inference.profile import Array, Profile
from shoal.formats.values import reading

FEWEST_TO_JUDGE = 8  # eight values in random order rise throughout once in 40,320 times

_NO_READING = re.compile(r"\W*|[-+]?(nan|inf(inity)?)|n/?a|null|none|nil|unknown|unavailable")


@dataclass(eq=False)
class Field:
    """Values by the record's place in the sample. `others` leaves out those that mean "none"."""

    path: str
    numbers: dict[int, float] = field(default_factory=dict)
    quoted: list[str] = field(default_factory=list)
    arrays: dict[int, Array] = field(default_factory=dict)
    others: dict[int, Any] = field(default_factory=dict)

    def add(self, place: int, value: Any) -> None:
        if isinstance(value, Array):
            self.arrays[place] = value
        elif abs(number := reading(value)) <= MAX_MAGNITUDE:
            self.numbers[place] = number
            if isinstance(value, str):
                self.quoted.append(value.strip())
        elif math.isnan(number) and not _is_empty(value):
            self.others[place] = value

    @property
    def places(self) -> Collection[int]:
        return self.arrays if self.is_array else self.numbers

    @property
    def is_array(self) -> bool:
        return len(self.arrays) > len(self.numbers)

    @cached_property
    def is_whole(self) -> bool:
        numbers = map(reading, next(iter(self.arrays.values()))) if self.is_array else None
        return all(number.is_integer() for number in numbers or self.numbers.values())

    @property
    def is_constant(self) -> bool:
        values = set(self.arrays.values() if self.is_array else self.numbers.values())
        return len(values) == 1 and len(self.arrays) + len(self.numbers) >= FEWEST_TO_JUDGE

    @cached_property
    def widths(self) -> list[tuple[int, int]]:
        """The two commonest lengths of the arrays, each with its count."""
        return Counter(map(len, self.arrays.values())).most_common(2)

    @property
    def width(self) -> int:
        return self.widths[0][0] if self.is_array else 1

    def why_not_numeric(self) -> str | None:
        """None if most of its values are numbers or arrays of them."""
        if len(self.others) <= max(len(self.numbers), len(self.arrays)):
            return None if self.numbers or self.arrays else "empty"
        example = next(iter(self.others.values()))
        if isinstance(example, bool):
            return "true or false"
        if isinstance(example, date | time):
            return "a time"
        return "text" if isinstance(example, str) else "not a number"


def gather(profiles: Iterable[tuple[int, Profile]]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for place, profile in profiles:
        for path, value in profile.values.items():
            if path not in fields:
                fields[path] = Field(path)
            fields[path].add(place, value)
    return fields


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NO_READING.fullmatch(value[:20].strip().lower()))
    return value is None or value != value or value == []
