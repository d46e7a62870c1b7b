"""A file's rows as vectors, in the shape that the worker would infer from the same rows."""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from shoal.clustering.settings import Feature
from shoal.config import InputSettings
from shoal.errors import InputError
from shoal.formats.batch import Batch
from shoal.formats.files.block import Block, Rows
from shoal.formats.files.truth import ignoring, index_in_array, true_labels
from shoal.formats.inference import Inference
from shoal.formats.paths import leaves, lookup, lookup_each
from shoal.formats.records import BadRecordError
from shoal.formats.sampling import SAMPLE_RECORDS, Sampler
from shoal.formats.shape import listed
from shoal.formats.times import SPREADSHEET_2000, SPREADSHEET_2050
from shoal.formats.values import category

_STEP_BYTES = 1 << 20


class VectorFile:
    """Raises `InputError` if the first rows give no vector.

    The column at the path `truth` stays out of the vector. If it is an item of the array that is
    the vector, `settings.features` comes to ignore that item.
    """

    def __init__(self, rows: Rows, settings: InputSettings, truth: str | None = None) -> None:
        self.note = rows.note
        self._rows = rows
        # Whatever the format on the topic, a file's rows are documents.
        self.settings = settings.model_copy(update={"format": "json"})
        try:
            self.inference = self._infer(self.settings) if truth is None else self._without(truth)
        except InputError as error:
            raise InputError(f"{error} [{self.note}]" if self.note else str(error)) from None
        self.shape = self.inference.shape

    def batches(self) -> Iterator[tuple[Block, Batch, float]]:
        """From the top: each block, its vectors, and the share of the file read so far."""
        for block, done in self._rows.blocks():
            if len(block):
                yield block, block.decode(self.shape, self.settings), done

    def has_value(self, path: str) -> bool:
        """Whether one of the first rows has a value at this path."""
        first = islice(self._documents(self.settings), SAMPLE_RECORDS)
        return any(lookup(document, path) is not None for _, _, document in first)

    def _without(self, truth: str) -> Inference:
        settings = ignoring(truth, self.settings)
        self._check_truth(truth)
        inference = self._infer(settings)
        left_out = inference.left_out | {truth: "the truth"}
        if (index := index_in_array(truth, inference.shape)) is not None:
            if inference.shape.dimensions == 1:
                raise InputError(f"--truth: {truth!r} is the only column, so no vector is left")
            self.settings = ignoring(str(index), self.settings)
        absent = tuple(name for name in inference.absent if name != truth)
        return inference._replace(left_out=left_out, absent=absent)

    def _check_truth(self, path: str) -> None:
        """Labels may begin late in a file, so the search goes on until it finds one."""
        if any(any(true_labels(block, path)) for block, _ in self._rows.blocks() if len(block)):
            return
        first = [row for _, _, row in islice(self._documents(self.settings), SAMPLE_RECORDS)]
        names = list(dict.fromkeys(name for row in first for name, _ in leaves(row) if name))
        has = f"the first rows have {listed(names)}" if names else "columns are numbered from 0"
        if first:
            raise InputError(f"--truth: no row has a value at {path!r}; {has}")

    def _infer(self, settings: InputSettings) -> Inference:
        sampler, problem = Sampler(settings), ""
        for block, position, document in self._documents(settings):
            try:
                sampler.add(document, block.size(position))
            except BadRecordError as error:
                problem = problem or f"{block.place(position)}: {error.detail}"
            if sampler.is_full:
                break
        if self.settings.where and not sampler.documents and not problem:
            self._explain_no_match()
        self._check_paths(sampler.documents)
        self._check_times(sampler.documents)
        if not sampler.usable:
            raise InputError(f"no row gives a vector; {problem}" if problem else "has no rows")
        try:
            return sampler.infer()
        except BadRecordError as error:
            raise InputError(error.detail) from None

    def _documents(self, settings: InputSettings) -> Iterator[tuple[Block, int, Any]]:
        """A few rows at a time become documents, which take many times the memory of their text."""
        for block, _ in self._rows.blocks():
            positions, start = block.candidates(settings), 0
            while start < len(positions):
                sizes = accumulate(map(block.size, positions[start : start + SAMPLE_RECORDS]))
                part = positions[start : start + max(1, sum(n <= _STEP_BYTES for n in sizes))]
                for position, document in zip(part, block.documents(part, settings), strict=True):
                    yield block, position, document
                start += len(part)

    def _explain_no_match(self) -> None:
        labels = dict.fromkeys(self.settings.where, Feature(kind="category"))
        everything = self.settings.model_copy(update={"where": {}}).with_features(labels)
        seen: dict[str, dict[str, None]] = {path: {} for path in self.settings.where}
        for _, _, document in islice(self._documents(everything), SAMPLE_RECORDS):
            for path, values in seen.items():
                values[(category(lookup(document, path)) or "null")[:80]] = None
        if any(seen.values()):
            found = "; ".join(f"{path!r} is {listed([*values])}" for path, values in seen.items())
            raise InputError(f"input.where: no row matches; in the first rows {found}")

    def _check_paths(self, sample: list[Any]) -> None:
        """A misspelt name would otherwise pass for a reading that is always missing."""
        present = list(dict.fromkeys(path for row in sample for path, _ in leaves(row)))
        known = set(present)
        for key in ("vector", "fields", "time", "keep"):
            value = getattr(self.settings, key) or []
            for path in [value] if isinstance(value, str) else value:
                is_there = path in known or any(lookup_each(r, path)[0] is not None for r in sample)
                if sample and not is_there:
                    has = listed(present) if any(present) else "no names"
                    raise InputError(
                        f"input.{key}: no {path!r} in the first rows, which have {has}"
                    )

    def _check_times(self, sample: list[Any]) -> None:
        path = self.settings.time
        times = [lookup(row, path) for row in sample] if path else []
        numbers = [time for time in times if isinstance(time, int | float)]
        if numbers and all(SPREADSHEET_2000 <= n < SPREADSHEET_2050 for n in numbers):
            raise InputError(
                f"input.time: {numbers[0]} looks like a spreadsheet's count of days; "
                "save the column as ISO 8601 times or epoch seconds"
            )
