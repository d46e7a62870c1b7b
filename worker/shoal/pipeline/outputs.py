"""What a pipeline has to publish."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.features.frames import Table
from shoal.formats.messages import Event
from shoal.formats.records import Reason, Record
from shoal.formats.shape import Shape

# Gives each row's id in the whole topic, and the offset of the merged view; None if there is none.
MergedIds = Callable[[Table, Shape], tuple[NDArray[np.int64], int] | None]


class DeadLetter(NamedTuple):
    record: Record
    reason: Reason
    detail: str


@dataclass
class Outputs:
    """Everything since the last drain. An assignment is the record's key and the message.

    `misfit` is advice, for as long as the input does not fit a shape. `evicted` counts those
    of the `expired_groups` that went because of `groups.max`.
    """

    events: list[Event] = field(default_factory=list)
    assignments: list[tuple[bytes | None, bytes]] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    vectors: int = 0
    tombstones: int = 0
    skipped: int = 0
    misfit: str | None = None
    expired_groups: list[str] = field(default_factory=list)
    evicted: int = 0
