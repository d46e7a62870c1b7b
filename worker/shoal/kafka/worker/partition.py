"""One restored partition: what it has still to publish, and when.

It treats each write as done once it is sent. That is safe, because a failed commit drops it.
"""

from collections.abc import Sequence

from confluent_kafka import Message

from shoal.config import Settings
from shoal.errors import RegistryUnavailableError
from shoal.formats.decoders import Registry
from shoal.kafka.checkpoint import Position
from shoal.kafka.publisher import Publisher
from shoal.kafka.throttle import SnapshotThrottle
from shoal.kafka.worker.checkpointer import Checkpointer
from shoal.kafka.worker.group_snapshots import GroupSnapshots
from shoal.kafka.worker.restore import Restored
from shoal.kafka.worker.unknown_schemas import UnknownSchemas
from shoal.monitoring.partition import Lag, PartitionMonitor


class Partition:
    """`has_state` is false until a record has been read, so that any settings can still apply.

    `stalled` means that records must be fetched again, as the registry did not give a schema.
    """

    def __init__(
        self,
        settings: Settings,
        restored: Restored,
        topic_id: str | None,
        monitor: PartitionMonitor,
        registry: Registry | None,
    ) -> None:
        head = restored.head
        self.pipeline = restored.pipeline
        self.number = self.pipeline.partition
        self.at_end = self.pipeline.next_offset >= restored.end
        self.has_state = bool(head and head.state_size)
        self.stalled = False
        self._end = restored.end
        self._topic, self._topic_id = settings.input_topic, topic_id
        self._checkpointer = Checkpointer(self.pipeline, head, restored.groups)
        self._checkpoint_pending = head is None
        self._snapshots = SnapshotThrottle(settings.output.interval)
        self._snapshots.hurry()
        self._groups = restored.groups and GroupSnapshots(self.pipeline, settings.output.interval)
        self._record_time: float | None = None
        self._unknown_schemas = UnknownSchemas(registry) if registry else None
        self._monitor = monitor
        monitor.start(self.pipeline.stats())
        self._report_groups()

    def process(self, records: Sequence[Message]) -> None:
        self.at_end = False
        milliseconds = records[-1].timestamp()[1]
        self._record_time = milliseconds / 1000 if milliseconds >= 0 else None
        cause = None
        try:
            if self._unknown_schemas:
                records, cause = self._unknown_schemas.take(records)
            self.pipeline.process(records)
        except RegistryUnavailableError as error:
            records, cause = [], str(error)
        if records:
            self.has_state = True
            self._changed()
            self._monitor.read(len(records))
        self.stalled = cause is not None
        if cause:
            self._monitor.registry_failed(cause)

    def reach_end(self, offset: int) -> None:
        """Skip trailing transaction markers, or lag tools would see a lag that never clears."""
        self.at_end = not self.stalled
        if self.at_end and offset > self.pipeline.next_offset:
            self.pipeline.next_offset = offset
            self._changed()

    def release(self) -> None:
        """Stop waiting for more records to infer the input's shape from."""
        try:
            if self.pipeline.held_back and self.pipeline.release():
                self._changed()
                self._monitor.read(0)
        except RegistryUnavailableError as error:
            self._monitor.registry_failed(str(error))

    def send_outputs(self, publisher: Publisher) -> None:
        outputs = self.pipeline.drain()
        self._monitor.drained(outputs)
        if outputs.events:
            publisher.events(self.number, outputs.events)
            self._checkpoint_pending = True  # A restore can give events with no record.
            self._snapshots.hurry()
        if outputs.expired_groups:
            publisher.tombstones(self.number, outputs.expired_groups)
        if self._groups:
            self._groups.hurry(outputs.events, outputs.expired_groups)
        if outputs.assignments:
            publisher.assignments(self.number, outputs.assignments)
        if outputs.dead_letters:
            publisher.dead_letters(self.number, outputs.dead_letters)

    def send_state(self, publisher: Publisher, seconds: float, *, last: bool) -> bool:
        """Send the checkpoint and the snapshots that are due. True if there were any.

        Groups' snapshots get about so many `seconds`.
        """
        for sent in self._groups.send(publisher, seconds, last=last) if self._groups else ():
            self._checkpoint_pending = True  # It says which groups still await theirs.
            self._monitor.snapshot_sent(*sent)
        vectors = self.pipeline.model.vectors
        snapshot_due = self._snapshots.is_due(vectors, last=last)
        checkpoint_due = self._checkpoint_pending
        if checkpoint_due:
            position = Position(
                topic=self._topic,
                topic_id=self._topic_id,
                next_offset=self.pipeline.next_offset,
                next_id=self.pipeline.model.next_id,
            )
            checkpointer = self._checkpointer
            store = checkpointer.records if self.has_state else checkpointer.without_state
            self._monitor.checkpoint_sent(publisher.checkpoint(self.number, store(position)))
            self._checkpoint_pending = False
        if snapshot_due:
            size, truncated = publisher.snapshot(self.pipeline.snapshot())
            self._monitor.snapshot_sent(size, truncated)
            self._snapshots.sent(vectors, size)
        return checkpoint_due or snapshot_due

    def report_commit(self) -> None:
        self._report_groups()
        self._monitor.committed(self.pipeline.stats(), self._checkpointer.stored_size)

    def report_lag(self, high_watermark: int) -> Lag:
        lag, end = self._monitor.lag, max(self._end, high_watermark)
        lag.report(self.pipeline.next_offset, end, None if self.at_end else self._record_time)
        return lag

    def _report_groups(self) -> None:
        if learner := self.pipeline.grouped:
            self._monitor.hold_groups(len(learner.model), len(learner.table.unpublished))

    def _changed(self) -> None:
        self._checkpoint_pending = self._snapshots.pending = True
