"""What Kafka can tell an onlooker about the workers."""

from typing import NamedTuple


class Activity(NamedTuple):
    """Each is None if Kafka does not say. Offsets are those of the input, by partition."""

    has_worker: bool | None = None
    has_merge: bool | None = None
    committed: dict[int, int] | None = None
    ends: dict[int, int] | None = None
