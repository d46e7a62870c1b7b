"""Which message goes to which topic and partition, under which key."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from shoal.config import Settings
from shoal.formats.messages import Event, Snapshot
from shoal.kafka.topics import TopicInfo
from shoal.kafka.transactions import Transactions
from shoal.kafka.truncation import fit_assignment, fit_dead_letter, fit_event, fit_snapshot
from shoal.pipeline import DeadLetter


class Publisher:
    """Snapshots are keyed by input partition and group, and events by partition.

    The rest keep the partition's number.
    """

    def __init__(
        self, settings: Settings, transactions: Transactions, topics: Mapping[str, TopicInfo]
    ) -> None:
        self._settings = settings
        self._send = transactions.send
        self._room = transactions.room
        self._topics = topics

    def checkpoint(self, partition: int, records: Iterable[tuple[bytes, bytes | None]]) -> int:
        """Returns the bytes written."""
        size = 0

        def counted() -> Iterator[tuple[bytes, bytes | None]]:
            nonlocal size
            for key, value in records:
                size += len(value or b"")
                yield key, value

        self._send(self._settings.topic("state"), counted(), partition)
        return size

    def snapshot(self, snapshot: Snapshot) -> tuple[int, bool]:
        """Returns its size, and whether it was truncated."""
        topic = self._settings.topic("snapshots")
        text, truncated = fit_snapshot(snapshot, self._room(topic))
        self._send(topic, [(_snapshot_key(snapshot.partition, snapshot.group), text)])
        return len(text), truncated

    def tombstones(self, partition: int, groups: Iterable[str]) -> None:
        records = [(_snapshot_key(partition, group), None) for group in groups]
        self._send(self._settings.topic("snapshots"), records)

    def events(self, partition: int, events: Iterable[Event]) -> None:
        topic = self._settings.topic("events")
        room = self._room(topic)
        self._send(topic, [(b"%d" % partition, fit_event(each, room)) for each in events])

    def assignments(self, partition: int, records: list[tuple[bytes | None, bytes]]) -> None:
        topic = self._settings.topic("assignments")
        room = self._room(topic)
        if max(map(len, filter(None, chain.from_iterable(records)))) > room // 2:
            records = [fit_assignment(key, text, room) for key, text in records]
        self._send(topic, records, partition % self._topics[topic].partitions)

    def dead_letters(self, partition: int, letters: Iterable[DeadLetter]) -> None:
        source, topic = self._settings.input_topic, self._settings.topic("dead_letters")
        room, target = self._room(topic), partition % self._topics[topic].partitions
        for letter in letters:
            key, value, headers = fit_dead_letter(letter, source, partition, room)
            self._send(topic, [(key, value)], target, headers)


def _snapshot_key(partition: int, group: str | None) -> bytes:
    return b"%d" % partition if group is None else b"%d:%s" % (partition, group.encode())
