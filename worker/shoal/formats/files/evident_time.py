"""The column that says when a file's rows occurred, where `input.time` does not name one."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.formats.batch import Batch
from shoal.formats.files.block import Block, Rows
from shoal.formats.files.vector_file import VectorFile
from shoal.formats.inference.names import role_by_name
from shoal.formats.paths import lookup
from shoal.formats.records import BadRecordError
from shoal.formats.shape import listed
from shoal.formats.times import SPREADSHEET_2000, SPREADSHEET_2050, event_time

_SAMPLE = 200
_MOST_FIELDS = 32  # A time is among the first columns.
_DATE = re.compile(
    r"(\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[- ][^\W\d]{3,9}\.?[- ]\d\d|[^\W\d]{3,9} \d\d?, )"
)
_MOSTLY = 0.9
_HOW = "--time or input.time"
_EARLIEST, _LATEST = 1e8, 4.1e9  # 1973 to 2099. A smaller number is seconds since some start.


class TimedFile(VectorFile):
    """`time` is the column that was taken. `time_note` says so, or else which could be named."""

    def __init__(self, rows: Rows, settings: InputSettings, truth: str | None = None) -> None:
        super().__init__(rows, settings, truth)
        self.time, self.time_note = (settings.time, None) if settings.time else self._find_time()
        if self.time:
            self.inference.left_out[self.time] = "the event time"

    def batches(self) -> Iterator[tuple[Block, Batch, float]]:
        """If nobody asked for the column, a row whose time is unreadable is kept without one."""
        timed = self.settings.model_copy(update={"time": self.time})
        for block, done in self._rows.blocks():
            if not len(block):
                continue
            batch = block.decode(self.shape, timed)
            has_lost_rows = any(error.reason == "bad_time" for error in batch.rejects.values())
            if has_lost_rows and self.time and not self.settings.time:
                batch = block.decode(self.shape, self.settings)
                batch.times = _lenient(block.values_at(self.time))[batch.sources]
            yield block, batch, done

    def _find_time(self) -> tuple[str | None, str | None]:
        """The only column of times in the first block. Among several, the only one in order."""
        unused = {p: why for p, why in self.inference.left_out.items() if why in ("a time", "text")}
        fields = self.shape.fields[:_MOST_FIELDS]
        if not unused and not fields:
            return None, None
        block = next(block for block, _ in self._rows.blocks() if len(block))
        positions = range(0, len(block), len(block) // _SAMPLE + 1)
        documents = block.documents(positions, self.settings)
        times, unreadable = {}, []
        for path, why in unused.items():
            values = [value for row in documents if (value := lookup(row, path)) is not None]
            seconds = _lenient(values)
            seconds = seconds[(seconds > _EARLIEST) & (seconds < _LATEST)]
            is_code = why == "text" and all(str(value).isdecimal() for value in values)
            is_filled = len(seconds) >= max(_MOSTLY * len(values), len(documents) / 2)
            if is_filled and not is_code and len(set(seconds)) > 1:
                times[path] = seconds
            elif "a time" in (why, role_by_name(path, is_whole=False)) or _look_like_dates(values):
                unreadable.append(path)
        taken = [path for path in times if len(times) == 1 or _is_in_order(times[path])]
        if len(taken) == 1:
            return taken[0], f"taking {listed(taken)} as the time; --time names another"
        if times:
            return None, f"rows have no time; name one of {listed([*times])} with {_HOW}"
        if days := [
            path for path in fields if _count_days([lookup(row, path) for row in documents])
        ]:
            return None, (
                f"{listed(days)} may be a spreadsheet's count of days, and is taken for a reading; "
                "if it is the time, save it as ISO 8601"
            )
        advice = f"if {listed(unreadable)} holds it, as ISO 8601 or an epoch, name that with {_HOW}"
        return None, f"rows have no time; {advice}" if unreadable else None


def _lenient(values: list[Any]) -> NDArray[np.float64]:
    def seconds(value: Any) -> float:
        try:
            return event_time(value)
        except BadRecordError:
            return math.nan

    return np.fromiter(map(seconds, values), np.float64, len(values))


def _look_like_dates(values: list[Any]) -> bool:
    return sum(bool(_DATE.match(str(value))) for value in values) > _MOSTLY * len(values)


def _count_days(values: list[Any]) -> bool:
    days = np.array([value for value in values if isinstance(value, int | float)], np.float64)
    is_in_range = (days >= SPREADSHEET_2000) & (days < SPREADSHEET_2050)
    return len(set(days)) > 2 and bool(is_in_range.all()) and _is_in_order(days)


def _is_in_order(times: NDArray[np.float64]) -> bool:
    steps = np.diff(times)
    return bool(max((steps >= 0).mean(), (steps <= 0).mean()) >= _MOSTLY)
