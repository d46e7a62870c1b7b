"""The latest checkpoint of every partition, kept up to date by reading only what is new."""

from collections.abc import Iterator

from shoal.errors import StateError
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Checkpoint
from shoal.kafka.reader import PARTITIONS_AT_ONCE, Offsets, Reader
from shoal.kafka.topics import TopicInfo

# Past this many checkpoints' worth of new records, reading backwards from the end is less work.
_FAR_BEHIND = 5


class Checkpoints:
    """`positions` holds the next offset to read in each partition of the state topic."""

    def __init__(self, topic: str) -> None:
        self.positions: Offsets = {}
        self._topic = topic
        self._topic_id: str | None = None
        self._records: dict[int, dict[bytes, bytes | None]] = {}

    def updates(
        self, reader: Reader, topic: TopicInfo
    ) -> Iterator[tuple[int, Checkpoint | StateError | None]]:
        """Each partition that has changed, with its checkpoint, an error, or None."""
        ends = reader.stable(self._topic, range(topic.partitions))
        if topic.id != self._topic_id:
            yield from ((p, None) for p in self.positions if p not in ends)
            self._topic_id, self.positions, self._records = topic.id, {}, {}
        changed = [p for p, end in sorted(ends.items()) if end != self.positions.get(p)]
        near = {p: range(self.positions[p], ends[p]) for p in changed if self._is_near(p, ends[p])}
        for record in reader.scan(self._topic, near) if near else ():
            self._records[record.partition() or 0][record.key() or b""] = record.value()
        self.positions = ends
        again = [p for p in changed if p not in near]
        for p in near:
            if isinstance(latest := self._read(p), StateError):
                again.append(p)  # Compaction may have removed a chunk during the scan.
            else:
                yield p, latest
        for start in range(0, len(again), PARTITIONS_AT_ONCE):
            some = again[start : start + PARTITIONS_AT_ONCE]
            for p, records in reader.checkpoints(self._topic, some).items():
                self._records[p] = dict(records)
                yield p, self._read(p)

    def _is_near(self, partition: int, end: int) -> bool:
        behind = end - self.positions.get(partition, end)
        return 0 < behind <= _FAR_BEHIND * len(self._records.get(partition, ()))

    def _read(self, partition: int) -> Checkpoint | StateError | None:
        try:
            return checkpoint.read(partition, self._records[partition])
        except StateError as error:
            return error
