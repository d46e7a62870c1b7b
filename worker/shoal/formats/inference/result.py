"""What inference found."""

from collections import defaultdict
from typing import NamedTuple

from shoal.formats.shape import Shape, listed


class Inference(NamedTuple):
    """`left_out` says why each other field is not used, and `notes` what else a user should know.

    `tied` means that more records could well decide otherwise. `absent` holds the names in
    `clustering.features` that no sampled record has.
    """

    shape: Shape
    left_out: dict[str, str]
    tied: bool = False
    notes: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "; ".join([f"using {self.shape}", *self.remarks])

    @property
    def remarks(self) -> list[str]:
        left_out = [f"leaving out {with_reasons(self.left_out)}"] if self.left_out else []
        return [*left_out, *self.notes]

    @property
    def complaint(self) -> str | None:
        """A name that is probably misspelt."""
        if not self.absent:
            return None
        paths = [*(self.shape.fields or [self.shape.vector or "an array"]), *self.left_out]
        has = listed([path for path in paths if path not in self.absent])
        return (
            f"clustering.features: no {listed(self.absent)} in the first records, which have {has}"
        )


def with_reasons(left_out: dict[str, str]) -> str:
    """
    >>> with_reasons({"id": "an id", "note": "text", "user": "an id"})
    'id, user (an id); note (text)'
    """
    by_reason = defaultdict(list)
    for path, why in left_out.items():
        by_reason[why].append(path or "unnamed")
    return "; ".join(f"{listed(paths)} ({why})" for why, paths in by_reason.items())
