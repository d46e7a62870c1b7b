"""Keeps and publishes the merged view, from a restore until a failure or a change of leader.

It treats each write as done once it is sent. That is safe, because a failed commit drops it.

Its checkpoint is also the model that workers search for merged ids. So it is only ever written with
a view of the same round, and its position names that view: the topic's id, and the next offset.
"""

import logging
import time
from collections.abc import Mapping

from confluent_kafka import TopicPartition

from shoal.config import Settings
from shoal.errors import NewerFormatError, StateError
from shoal.formats.messages import Event, Merged
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Checkpoint, Position, Writer, Writes
from shoal.kafka.failures import TransientError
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

_CHECKPOINT_BYTES_PER_NUMBER = 1  # This is a quarter of the size of float32 input.
# Where workers search the checkpoint's model, it is renewed once this share of its weight is new.
# Until then, the records of a new kind get the id of an old one.
_STALE_SHARE = 0.02


class MergePublisher:
    """`settings` are the user's, and `own` are those of `access.as_merge`.

    `topics` are those that it writes, as they are at the restore.
    """

    def __init__(
        self,
        settings: Settings,
        own: Settings,
        topics: Mapping[str, TopicInfo],
        reader: Reader,
        monitor: MergeMonitor,
    ) -> None:
        self._own, self._topics, self._monitor = own, topics, monitor
        self._is_searched = settings.output.merged and settings.output.assignments
        self._checkpoints = Checkpoints(own.input_topic)
        self._events: list[Event] = []
        self._errors: dict[int, str] = {}
        self._round_pending, self._checkpoint_pending = True, False
        self._snapshots = SnapshotThrottle(own.output.interval)
        self._writer = Writer(0)
        self._view = self._restore(settings, reader)
        self._stored_vectors: dict[int, int] = {}  # by partition, in its own last checkpoint

    def read(self, reader: Reader, topics: Mapping[str, TopicInfo]) -> None:
        """A newer checkpoint stops the merge. Without that partition, live ids would expire."""
        for name, topic in self._topics.items():
            if topics[name].id != topic.id:
                raise TransientError(f"topic {name} was recreated")
        for partition, latest in self._checkpoints.updates(reader, topics[self._own.input_topic]):
            self._round_pending = True
            self._errors.pop(partition, None)
            try:
                self._take(partition, latest)
            except NewerFormatError as error:
                raise checkpoint.located(error, self._own.input_topic, partition) from None
            except StateError as error:
                self._errors[partition] = str(error)

    def merge(self) -> None:
        if self._round_pending:
            self._events += self._view.merge(time.time())
            self._round_pending, self._snapshots.pending = False, True
            self._checkpoint_pending = True
            if self._events or self._is_model_stale():
                self._snapshots.hurry()
            self._monitor.merged(self._view, self._errors)

    def publish(self, transactions: Transactions, membership: object, *, last: bool) -> None:
        """Commit the view if it is due, in one transaction with its events and its checkpoint."""
        started = time.monotonic()
        if last and self._checkpoint_pending:
            self._snapshots.hurry()
        if not self._snapshots.is_due(self._view.model.vectors, last=last):
            return
        events, views = self._own.topic("events"), self._own.topic("snapshots")
        room = transactions.room(events)
        transactions.send(events, [(KEY, fit_event(each, room)) for each in self._events])
        view = self._view.snapshot()
        text, truncated = fit_snapshot(view, transactions.room(views))
        offset = transactions.send_now(views, KEY, text)
        if self._events or last or self._is_checkpoint_due(view):
            transactions.send(self._own.topic("state"), self._checkpoint(offset), 0)
        # The offsets fence an instance that no longer leads, and show lag tools its progress.
        positions = self._checkpoints.positions.items()
        transactions.commit(
            [TopicPartition(self._own.input_topic, *p) for p in positions], membership
        )
        self._monitor.committed(time.monotonic() - started)
        self._monitor.published(view, self._events, len(text), truncated)
        self._events = []
        self._snapshots.sent(view.vectors, len(text))

    def _new_vectors(self) -> int:
        return sum(self._view.vectors_by_partition.values()) - sum(self._stored_vectors.values())

    def _is_model_stale(self) -> bool:
        """For the workers. One whose partition has been reset refuses the stored model."""
        now = self._view.vectors_by_partition
        is_reset = any(now.get(p, 0) < count for p, count in self._stored_vectors.items())
        has_moved_on = self._new_vectors() > _STALE_SHARE * self._view.model.weight
        return is_reset or (self._is_searched and has_moved_on)

    def _is_checkpoint_due(self, view: Merged) -> bool:
        """Between events the ids stay the same, so it waits until the input has paid for it."""
        head = self._writer.head
        if not (head and self._stored_vectors) or self._is_model_stale():
            return True
        numbers = self._new_vectors() * (view.dimensions or 0)
        return numbers * _CHECKPOINT_BYTES_PER_NUMBER >= head.state_size

    def _checkpoint(self, view_offset: int) -> Writes:
        view = self._view
        self._stored_vectors, self._checkpoint_pending = view.vectors_by_partition, False
        position = Position(
            topic=view.topic,
            topic_id=self._topics[self._own.topic("snapshots")].id,
            next_offset=view_offset + 1,
            next_id=view.model.next_id,
        )
        return self._writer.rewrite(Checkpoint(position, view.state()))

    def _take(self, partition: int, latest: Checkpoint | StateError | None) -> None:
        if isinstance(latest, StateError):
            raise latest
        if latest:
            self._view.take(partition, latest.state, latest.position.next_offset, latest.journal)
            self._view.topic = latest.position.topic
        else:
            self._view.take(partition, b"", 0)

    def _restore(self, settings: Settings, reader: Reader) -> MergedView:
        """The view is derived, so a lost checkpoint needs no operator: it only costs the ids."""
        reader.committed(self._own.input_topic, [0])  # This waits for the last leader's commit.
        topic, cause = self._own.topic("state"), "the checkpoint is missing"
        records = reader.checkpoints(topic, [0])[0]
        try:
            if saved := checkpoint.read(0, records):
                view = MergedView.restore(settings, saved.state)
                self._writer.head = checkpoint.read_head(0, records)
                return view
        except NewerFormatError as error:
            raise checkpoint.located(error, topic, 0) from None
        except StateError as error:
            cause = str(error)
        events = list(messages(reader.everything(self._own.topic("events")), Event))
        views = messages(reader.everything(self._own.topic("snapshots")), Merged)
        known = read_published(events, views)[None]
        if known.next_id:
            log.warning("The merged view starts again with new ids, since %s", cause)
        self._events = [expiry_event(event) for event in known.alive.values()]
        return MergedView(settings, first_id=known.next_id)
