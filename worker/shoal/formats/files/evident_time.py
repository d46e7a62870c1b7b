"""The column that says when a file's rows occurred, where `input.time` does not name one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.formats.files.block import Block
from shoal.formats.files.csv.block import CsvBlock
from shoal.formats.inference import Inference
from shoal.formats.inference.names import role_by_name
from shoal.formats.records import BadRecordError
from shoal.formats.shape import listed
from shoal.formats.times import event_time

_SAMPLE = 500
_MOST_CANDIDATES = 30
_MOSTLY = 0.9
_HOW = "--time or input.time"
_EARLIEST, _LATEST = 1e8, 4.1e9  # 1973 to 2099. A smaller number is seconds since some start.


class EvidentTime(NamedTuple):
    """`note` tells the user which column was taken, or else which could be named."""

    path: str | None = None
    note: str | None = None


def evident_time(block: Block, inference: Inference) -> EvidentTime:
    """The only column of times in a first block. Among several, the only one that is in order."""
    times, unreadable = {}, []
    unused = [path for path, why in inference.left_out.items() if why in ("a time", "text")]
    for path in unused[:_MOST_CANDIDATES]:
        values = [value for value in block.values_at(path) if value is not None]
        sample = _lenient(values[:: len(values) // _SAMPLE + 1])
        usable = sample[(sample > _EARLIEST) & (sample < _LATEST)]
        is_time = inference.left_out[path] == "a time"
        has_dates = is_time or not all(str(value).isdecimal() for value in values[:_SAMPLE])
        if has_dates and len(usable) >= _MOSTLY * len(sample) and len(set(usable)) > 1:
            times[path] = usable if 2 * len(values) > len(block) else usable[:0]
        elif is_time or role_by_name(path, is_whole=False) == "a time":
            unreadable.append(path)
    taken = [path for path, column in times.items() if len(column)]
    if len(taken) > 1:
        taken = [path for path in taken if _is_in_order(times[path])]
    if len(taken) == 1:
        return EvidentTime(taken[0], f"taking {listed(taken)} as the time; --time names another")
    if times:
        return EvidentTime(None, f"rows have no time; name one of {listed([*times])} with {_HOW}")
    if unreadable:
        advice = f"if {listed(unreadable)} holds it, as ISO 8601 or an epoch, name that with {_HOW}"
        return EvidentTime(None, f"rows have no time; {advice}")
    return EvidentTime()


def row_times(block: Block, path: str) -> NDArray[np.float64]:
    """By position. Nobody asked for this column, so a row whose time is unreadable is kept."""
    times = block.iso_times(path) if isinstance(block, CsvBlock) else None
    return _lenient(block.values_at(path)) if times is None else times


def _lenient(values: list[Any]) -> NDArray[np.float64]:
    def seconds(value: Any) -> float:
        try:
            return event_time(value)
        except BadRecordError:
            return math.nan

    return np.fromiter(map(seconds, values), np.float64, len(values))


def _is_in_order(times: NDArray[np.float64]) -> bool:
    steps = np.diff(times)
    return bool(max((steps >= 0).mean(), (steps <= 0).mean()) >= _MOSTLY)
