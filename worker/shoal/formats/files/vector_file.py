"""A file's rows as vectors, in the shape that the worker would infer from the same rows."""

from collections.abc import Iterator
from typing import Any

from shoal.config import InputSettings
from shoal.errors import InputError
from shoal.formats.batch import Batch
from shoal.formats.files.block import Block, Rows
from shoal.formats.inference import Inference
from shoal.formats.paths import leaves, lookup
from shoal.formats.records import BadRecordError
from shoal.formats.sampling import MOST_SAMPLED, SAMPLE_RECORDS, Sampler
from shoal.formats.shape import listed

_SPREADSHEET_2000, _SPREADSHEET_2050 = 36_526, 54_789


class VectorFile:
    """Raises `InputError` if the first rows give no vector. `sample` holds them as documents."""

    def __init__(self, rows: Rows, settings: InputSettings) -> None:
        self.note = rows.note
        self._rows = rows
        # Whatever the format on the topic, a file's rows are documents.
        self._settings = settings.model_copy(update={"format": "json"})
        self.sample: list[Any] = []
        self.inference = self._infer()
        self.shape = self.inference.shape

    def batches(self) -> Iterator[tuple[Block, Batch, float]]:
        """From the top: each block, its vectors, and the share of the file read so far."""
        for block, done in self._rows.blocks():
            if len(block):
                yield block, block.decode(self.shape, self._settings), done

    def _infer(self) -> Inference:
        sampler, problem = Sampler(self._settings), ""
        for place, document in self._documents():
            try:
                sampler.add(document, len(repr(document)))
            except BadRecordError as error:
                problem = problem or f"{place}: {error.detail}"
            if sampler.is_full:
                break
        self.sample = sampler.documents
        if sampler.skipped and not self.sample:
            raise InputError("input.where: no row matches")
        present = list(dict.fromkeys(path for row in self.sample for path, _ in leaves(row)))
        self._check_paths(present)
        self._check_times()
        if not sampler.usable:
            raise InputError(f"no row gives a vector; {problem}" if problem else "has no rows")
        try:
            return sampler.infer()
        except BadRecordError as error:
            raise InputError(error.detail) from None

    def _documents(self) -> Iterator[tuple[str, Any]]:
        for block, _ in self._rows.blocks():
            start = 0
            for limit in (SAMPLE_RECORDS, MOST_SAMPLED, len(block)):
                for position, document in enumerate(block.documents(limit)[start:], start):
                    yield block.place(position), document
                start = max(start, limit)

    def _check_paths(self, present: list[str]) -> None:
        """A misspelt name would otherwise pass for a reading that is always missing."""
        known = set(present)
        for key in ("vector", "fields", "time", "keep"):
            value = getattr(self._settings, key) or []
            for path in [value] if isinstance(value, str) else value:
                is_there = path in known or any(lookup(r, path) is not None for r in self.sample)
                if self.sample and not is_there:
                    has = listed(present) if any(present) else "no names"
                    raise InputError(
                        f"input.{key}: no {path!r} in the first rows, which have {has}"
                    )

    def _check_times(self) -> None:
        path = self._settings.time
        times = [lookup(row, path) for row in self.sample] if path else []
        numbers = [time for time in times if isinstance(time, int | float)]
        if numbers and all(_SPREADSHEET_2000 <= n < _SPREADSHEET_2050 for n in numbers):
            raise InputError(
                f"input.time: {numbers[0]} looks like a spreadsheet's count of days; "
                "save the column as ISO 8601 times or epoch seconds"
            )
