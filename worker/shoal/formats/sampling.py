"""The first records of a topic or a file, from which the shape is inferred."""

from typing import Any

from shoal.config import InputSettings
from shoal.formats.inference import Inference, ballot, infer
from shoal.formats.paths import leaves
from shoal.formats.records import BadRecordError
from shoal.formats.selection import is_selected
from shoal.formats.shape import configured_shape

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
        self._profiles: list[Any] = []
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
            self._profiles.append(ballot(document, self._settings))
        self.usable += 1

    def infer(self) -> Inference:
        """Raises `BadRecordError` if the choice is one that only the user can make."""
        if not self._shape:
            return infer(self._profiles, self._settings)
        used = {*self._shape.fields, self._shape.vector}
        present = (path for document in self.documents for path, _ in leaves(document))
        unused = (path for path in present if path and path not in used)
        return Inference(self._shape, dict.fromkeys(unused, "not asked for"))
