"""The first records of a topic or a file, from which the shape is inferred."""

from typing import Any

from shoal.config import InputSettings
from shoal.formats.inference import Inference, Profile, infer, profile
from shoal.formats.paths import leaves, lookup
from shoal.formats.records import BadRecordError
from shoal.formats.selection import is_selected
from shoal.formats.shape import Shape, column_of, configured_shape
from shoal.formats.times import DATE_OR_EPOCH, bad_time, compact_date
from shoal.formats.values import reading

SAMPLE_RECORDS = 100
MOST_SAMPLED = 1000  # bad records included
MOST_SAMPLED_BYTES = 8 << 20


def is_enough(usable: int, records: int, size: int) -> bool:
    """Whether a sample of so many usable records, records in all, and bytes is complete."""
    return usable >= SAMPLE_RECORDS or records >= MOST_SAMPLED or size >= MOST_SAMPLED_BYTES


class Sampler:
    """Takes documents until it `is_full`. Those that `input.where` skips do not fill it.

    `documents` holds the ones that parsed and were not skipped, and `usable` counts those that
    could give a vector.
    """

    def __init__(self, settings: InputSettings) -> None:
        self.documents: list[Any] = []
        self.usable = 0
        self.skipped = 0
        self._settings = settings
        self._shape = configured_shape(settings)
        self._profiles: list[Profile] = []
        self._records = self._size = 0

    @property
    def is_full(self) -> bool:
        return is_enough(self.usable, self._records, self._size)

    def add(self, document: Any, size: int) -> None:
        """`document` is a `BadRecordError` if the record, of about `size` bytes, did not parse.

        Raises `BadRecordError` for a record that no shape could read.
        """
        if not isinstance(document, BadRecordError) and not is_selected(document, self._settings):
            self.skipped += 1
            return
        self._records += 1
        self._size += size
        if isinstance(document, BadRecordError):
            raise document
        self.documents.append(document)
        if not self._shape:
            self._profiles.append(profile(document, self._settings))
        self.usable += 1

    def infer(self) -> Inference:
        """Raises `BadRecordError` if the choice is one that only the user can make."""
        self._check_times()
        shape = self._shape
        inference = self._describe(shape) if shape else infer(self._profiles, self._settings)
        absent = [name for name in self._settings.features if not self._has(name, inference)]
        return inference._replace(absent=tuple(absent))

    def _describe(self, shape: Shape) -> Inference:
        used = {*shape.fields, shape.vector}
        present = (path for document in self.documents for path, _ in leaves(document))
        unused = (path for path in present if path and path not in used)
        return Inference(shape, dict.fromkeys(unused, "not asked for"))

    def _has(self, name: str, inference: Inference) -> bool:
        is_number = (
            name not in inference.shape.fields and column_of(name, inference.shape) is not None
        )
        if is_number or name in inference.left_out:
            return True
        return any(
            lookup(document, name) is not None or name in dict(leaves(document))
            for document in self.documents
        )

    def _check_times(self) -> None:
        """One such number is an epoch in the 2030s, but many are no coincidence."""
        if path := self._settings.time:
            times = {reading(lookup(document, path)) for document in self.documents}
            days = {time // 100 for time in times}
            if len(days) > 1 and all(compact_date(time, (10,)) for time in times):
                raise bad_time(DATE_OR_EPOCH)
