"""`shoal reset`: a plan for each partition, and the one transaction that carries it out."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Literal, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from shoal.config import OutputTopic, Settings
from shoal.errors import NewerFormatError, SettingsError, ShoalError, StateError
from shoal.formats.messages import Event, Snapshot
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Checkpoint, Head, Position, Writer
from shoal.kafka.connection import Connection
from shoal.kafka.ownership import refuse_taken_name
from shoal.kafka.published import expiry_event, groups_with_snapshots, messages, read_published
from shoal.kafka.publisher import Publisher
from shoal.kafka.reader import Offsets, Reader
from shoal.kafka.registry import open_registry
from shoal.kafka.topics import Topics, specs
from shoal.kafka.transactions import Transactions
from shoal.pipeline import Pipeline

Place = Literal["earliest", "latest", "committed", "checkpoint"]
Target = Place | int | datetime

_WRITTEN: list[OutputTopic] = ["state", "snapshots", "events"]


class Plan(NamedTuple):
    """What one partition gets. `old_head` is that of the checkpoint that it replaces.

    `groups` lose their snapshots.
    """

    partition: int
    old_offset: int | None
    old_head: Head | None
    checkpoint: Checkpoint
    snapshot: Snapshot
    expired: list[Event]
    groups: list[str]


class Reset:
    def __init__(self, settings: Settings, connection: Connection, reader: Reader) -> None:
        self._settings = settings
        self._connection = connection
        self._reader = reader
        self._topics = Topics(settings, connection)
        self._input, self._state = settings.input_topic, settings.topic("state")
        self._found = self._topics.describe(self._input)[self._input]

    def plan(self, to: Target, keep_models: bool, only: Collection[int] = ()) -> list[Plan]:
        """Work out what each partition gets, and change nothing."""
        partitions = self._chosen(only)
        committed = self._reader.committed(self._input, partitions)
        stored = self._stored(partitions)
        heads = {p: head for p in partitions if (head := checkpoint.readable_head(p, stored[p]))}
        old = committed | {p: head.next_offset for p, head in heads.items()}
        offsets = self._offsets(to, partitions, old | committed if to == "committed" else old)
        published = read_published(
            messages(self._records("events"), Event), messages(self._records("snapshots"), Snapshot)
        )
        steps, groups = [], groups_with_snapshots(self._records("snapshots"))
        for p in partitions:
            next_id = max(published[p].next_id, heads[p].next_id if p in heads else 0)
            position = Position(
                topic=self._input, topic_id=self._found.id, next_offset=offsets[p], next_id=next_id
            )
            new = Checkpoint(position, b"")
            try:
                if keep_models and (saved := _kept(p, stored[p], was_read=p in old)):
                    new = Checkpoint(position, saved.state, saved.journal)
                snapshot = self._snapshot(p, new)
            except NewerFormatError as error:
                raise checkpoint.located(error, self._state, p) from None
            alive = published[p].alive.values()
            expired = [] if new.state else [expiry_event(event, old.get(p)) for event in alive]
            ended = [] if new.state else sorted(groups[p])
            steps.append(Plan(p, old.get(p), heads.get(p), new, snapshot, expired, ended))
        return steps

    def apply(self, steps: list[Plan]) -> None:
        anew = [step.partition for step in steps if not step.checkpoint.state]
        has_groups = self._settings.input.group_by or any(step.groups for step in steps)
        group_keys = self._group_keys(anew if has_groups else [])
        offsets = [
            TopicPartition(self._input, step.partition, step.checkpoint.position.next_offset)
            for step in steps
        ]
        with self._transaction(offsets) as publisher:
            for step in steps:
                publisher.events(step.partition, step.expired)
                publisher.tombstones(step.partition, step.groups)
                deletions = [(key, None) for key in group_keys[step.partition]]
                writes = Writer(step.partition, step.old_head).rewrite(step.checkpoint)
                publisher.checkpoint(step.partition, [*deletions, *writes])
                publisher.snapshot(step.snapshot)

    def _chosen(self, only: Collection[int]) -> list[int]:
        """The partitions, once it is clear that they may be reset."""
        partitions = sorted(set(only)) or list(range(self._found.partitions))
        if partitions[-1] >= self._found.partitions:
            last = self._found.partitions - 1
            raise SettingsError(f"--partition: {self._input} has partitions 0 to {last}")
        refuse_taken_name(self._settings, self._connection, self._reader)
        self._require_empty_group()
        return partitions

    @contextmanager
    def _transaction(self, offsets: list[TopicPartition]) -> Iterator[Publisher]:
        settings, topics, last = self._settings, self._topics, offsets[-1].partition
        topics.prepare(specs(settings, _WRITTEN, self._found.partitions))
        if topics.await_visible(self._state)[self._state].partitions <= last:
            topics.grow(self._state, self._found.partitions)
        found = topics.await_visible(*topics.limits)
        if found[self._state].partitions <= last:
            raise ShoalError(f"{self._state} needs as many partitions as {self._input}")
        transactions = Transactions(settings, self._connection, topics.limits)
        try:
            yield Publisher(settings, transactions, found)
            self._require_empty_group()
            transactions.commit(offsets, self._reader.consumer.consumer_group_metadata())
        finally:
            transactions.abort()

    def _group_keys(self, partitions: list[int]) -> dict[int | None, set[bytes]]:
        """Of all the groups' records in the state topic that have not been deleted."""
        keys: dict[int | None, set[bytes]] = defaultdict(set)
        for record in self._records("state") if partitions else ():
            if record.partition() in partitions and checkpoint.GROUP_MARK in (
                key := record.key() or b""
            ):
                own = keys[record.partition()]
                own.add(key) if record.value() else own.discard(key)
        return keys

    def _require_empty_group(self) -> None:
        """Kafka does not fence offsets that come from outside the group."""
        group = self._settings.group
        try:
            members = len(self._connection.describe_group().members)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
                return
            raise
        if members:
            raise ShoalError(
                f"the group {group} still has {members} running worker(s); stop them first. "
                "One that was killed counts until its session ends, in 15 s by default"
            )

    def _stored(self, partitions: list[int]) -> dict[int, checkpoint.Records]:
        exists = self._topics.exists(self._state)
        count = self._connection.partition_count(self._state) if exists else 0
        present = [p for p in partitions if p < count]
        return defaultdict(dict, self._reader.checkpoints(self._state, present) if present else {})

    def _offsets(self, to: Target, partitions: list[int], known: Offsets) -> Offsets:
        starts = self._reader.earliest(self._input, partitions)
        ends = self._reader.latest(self._input, partitions)
        if isinstance(to, int):
            if p := [p for p in partitions if not starts[p] <= to <= ends[p]]:
                span = f"{starts[p[0]]} to {ends[p[0]]}"
                raise SettingsError(f"--to: partition {p[0]} has the offsets {span}")
            return dict.fromkeys(partitions, to)
        if isinstance(to, datetime):
            found = self._reader.at_time(self._input, partitions, to.timestamp())
            return {p: ends[p] if offset < 0 else offset for p, offset in found.items()}
        wanted = {"earliest": starts, "latest": ends}.get(to, known)
        return {p: min(max(wanted.get(p, 0), starts[p]), ends[p]) for p in partitions}

    def _records(self, role: OutputTopic) -> Iterator[Message]:
        topic = self._settings.topic(role)
        if self._topics.exists(topic):
            yield from self._reader.everything(topic)

    def _snapshot(self, partition: int, new: Checkpoint) -> Snapshot:
        settings, registry = self._settings, open_registry(self._settings)
        if new.state:
            pipeline = Pipeline.restore(
                settings, partition, new.state, new.journal, registry=registry
            )
        else:
            pipeline = Pipeline(settings, partition, registry=registry)
        pipeline.next_offset = new.position.next_offset
        return pipeline.snapshot()


def _kept(partition: int, records: checkpoint.Records, *, was_read: bool) -> Checkpoint | None:
    cause = "its checkpoint is missing"
    try:
        if saved := checkpoint.read(partition, records):
            return saved
    except NewerFormatError:
        raise
    except StateError as error:
        cause = str(error)
    if was_read:
        raise StateError(f"cannot keep the model of partition {partition}: {cause}")
    return None
