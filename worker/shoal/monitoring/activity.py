"""What Kafka can tell an onlooker about the workers."""

from typing import NamedTuple


class Activity(NamedTuple):
    """Each is None if Kafka refused to say. Offsets are those of the input, by partition."""

    workers: int | None = None
    merges: int | None = None
    committed: dict[int, int] | None = None
    ends: dict[int, int] | None = None
