"""What the leading instance holds, from its restore until it fails or loses the lead.

It takes each write for done at once. That is safe, because a failed commit drops this object.
"""

import logging
import time

from confluent_kafka import TopicPartition

from shoal.config import Settings
from shoal.errors import StateError
from shoal.formats.messages import Event, Merged
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Checkpoint, Writer
from shoal.kafka.merge.checkpoints import Checkpoints
from shoal.kafka.published import expiry_event, messages, read_published
from shoal.kafka.reader import Reader
from shoal.kafka.throttle import SnapshotThrottle
from shoal.kafka.topics import TopicInfo
from shoal.kafka.transactions import Transactions
from shoal.kafka.truncation import fit_event, fit_snapshot
from shoal.monitoring.merge import MergeMonitor
from shoal.pipeline.merging import MergedView

log = logging.getLogger(__name__)

KEY = b"merged"


class MergePublisher:
    """`settings` are the user's, and `own` are those of `access.as_merge`."""

    def __init__(
        self, settings: Settings, own: Settings, reader: Reader, monitor: MergeMonitor
    ) -> None:
        self._own, self._monitor = own, monitor
        self._checkpoints = Checkpoints(own.input_topic)
        self._events: list[Event] = []
        self._errors: dict[int, str] = {}
        self._round_pending = True
        self._snapshots = SnapshotThrottle(own.output.interval)
        self._writer = Writer(0, b"")
        self._view = self._restore(settings, reader)

    def read(self, reader: Reader, state_topic: TopicInfo) -> None:
        for partition, latest in self._checkpoints.updates(reader, state_topic):
            self._round_pending = True
            self._errors.pop(partition, None)
            try:
                self._take(partition, latest)
            except StateError as error:
                self._errors[partition] = str(error)

    def merge(self) -> None:
        if self._round_pending:
            self._events += self._view.merge(time.time())
            self._round_pending, self._snapshots.pending = False, True
            if self._events:
                self._snapshots.hurry()
            self._monitor.merged(self._view, self._errors)

    def publish(self, transactions: Transactions, membership: object, *, last: bool) -> None:
        """Commit the view if it is due, in one transaction with its events and its checkpoint."""
        started, merged = time.monotonic(), self._view
        if not self._snapshots.is_due(merged.model.vectors, last=last):
            return
        events, views = self._own.topic("events"), self._own.topic("snapshots")
        room = transactions.room(events)
        transactions.send(events, [(KEY, fit_event(each, room)) for each in self._events])
        view = merged.snapshot()
        text, truncated = fit_snapshot(view, transactions.room(views))
        transactions.send(views, [(KEY, text)])
        new = Checkpoint(
            topic=merged.topic,
            topic_id=None,
            next_offset=0,
            next_id=merged.model.next_id,
            state=merged.state(),
        )
        transactions.send(self._own.topic("state"), self._writer.records(new), 0)
        # The offsets fence an instance that has lost the lead, and show lag tools its progress.
        positions = self._checkpoints.positions.items()
        transactions.commit(
            [TopicPartition(self._own.input_topic, *p) for p in positions], membership
        )
        self._monitor.committed(time.monotonic() - started)
        self._monitor.published(view, self._events, len(text), truncated)
        self._events = []
        self._snapshots.sent(view.vectors, len(text))

    def _take(self, partition: int, latest: Checkpoint | StateError | None) -> None:
        if isinstance(latest, StateError):
            raise latest
        if latest:
            self._view.take(partition, latest.state, latest.next_offset)
            self._view.topic = latest.topic
        else:
            self._view.take(partition, b"", 0)

    def _restore(self, settings: Settings, reader: Reader) -> MergedView:
        """The view is derived, so a lost checkpoint needs no operator: it only costs the ids."""
        reader.committed(self._own.input_topic, [0])  # waits for the last leader's transaction
        cause = "the checkpoint is missing"
        try:
            if saved := checkpoint.read(0, reader.checkpoints(self._own.topic("state"), [0])[0]):
                self._writer = Writer(0, saved.state)
                return MergedView.restore(settings, saved.state)
        except StateError as error:
            cause = str(error)
        events = list(messages(reader.everything(self._own.topic("events")), Event))
        views = messages(reader.everything(self._own.topic("snapshots")), Merged)
        known = read_published(events, views)[None]
        if known.next_id:
            log.warning("The merged view starts again with new ids, since %s", cause)
        self._events = [expiry_event(event) for event in known.alive.values()]
        return MergedView(settings, first_id=known.next_id)
