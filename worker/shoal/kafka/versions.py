"""For `shoal check`: finds checkpoints that only a later release can open."""

from collections.abc import Callable

from shoal.errors import NewerFormatError, StateError
from shoal.kafka import checkpoint
from shoal.kafka.reader import PARTITIONS_AT_ONCE, Reader


def refuse_newer(
    reader: Reader, topic: str, partitions: int, open_state: Callable[[bytes], object]
) -> None:
    """Raises `NewerFormatError`. Other faults are left to whoever owns the checkpoint."""
    for start in range(0, partitions, PARTITIONS_AT_ONCE):
        some = range(partitions)[start : start + PARTITIONS_AT_ONCE]
        for p, records in reader.checkpoints(topic, some).items():
            try:
                if (saved := checkpoint.read(p, records)) and saved.state:
                    open_state(saved.state)
            except NewerFormatError as error:
                raise checkpoint.located(error, topic, p) from None
            except StateError:
                continue
