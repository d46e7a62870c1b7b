"""A partition's groups and their journal as records of the state topic, beside its checkpoint.

Each value is cut into chunks, and each chunk starts with their number and the value's checksum.
Every commit ends with a summary, which says how many groups there are. So the topic is read
backwards until all are found, and then the journal forwards, and neither is held in memory whole.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from zlib import crc32

import msgspec

from shoal.errors import StateError
from shoal.kafka.checkpoint import GROUP_MARK
from shoal.kafka.reader import Reader
from shoal.pipeline.groups.recovery import GroupRecovery
from shoal.pipeline.groups.store import GroupStore, StoreHead, Write
from shoal.pipeline.storage.codec import reporting_corruption
from shoal.pipeline.storage.schema import Count

CHUNK_SIZE = 14_000  # With the longest key, this fits under any message limit that shoal accepts.
_PREFIX = struct.Struct("<II")
_WINDOW = 4096  # offsets
_SUMMARY = -1  # in place of an entry's number

Name = str | int  # of a group, or the number of an entry
KafkaWrite = tuple[bytes, bytes | None]


class _Summary(msgspec.Struct, frozen=True, array_like=True):
    store: StoreHead
    groups: Count
    checksum: Count


class GroupRecords:
    """Knows what is stored, so that it can delete the chunks that a new value does not replace."""

    def __init__(self, partition: int) -> None:
        self.partition = partition
        self.size = 0
        self._sizes: dict[Name, int] = {}
        self._checksums: dict[str, int] = {}
        self._checksum = 0  # of all groups' together

    def records(self, writes: Iterable[Write], store: GroupStore) -> Iterator[KafkaWrite]:
        for name, value in writes:
            yield from self._replace(name, value)
        summary = _Summary(store.head, len(self._checksums), self._checksum)
        yield from self._replace(_SUMMARY, msgspec.msgpack.encode(summary))

    def read(
        self, reader: Reader, topic: str, begin: Callable[[StoreHead], GroupRecovery]
    ) -> GroupRecovery:
        """Hand all that is stored to the recovery that `begin` gives. Raises `StateError`."""
        p = self.partition
        stored = range(reader.earliest(topic, [p])[p], reader.stable_ends(topic, [p])[p])
        latest = self._latest(reader, topic, stored)
        name, value, journal_start = next(latest, (_SUMMARY, b"", 0))
        if name != _SUMMARY or not value:
            raise _corrupt("the summary of its groups is missing")
        with reporting_corruption():
            summary = msgspec.msgpack.decode(value, type=_Summary)
        recovery = begin(summary.store)
        entries = range(summary.store.first_entry, summary.store.next_entry)
        lacks_journal = bool(entries)
        while lacks_journal or len(self._checksums) < summary.groups:
            if (found := next(latest, None)) is None:
                raise _corrupt("some of its groups, or of their journal, are missing")
            name, value, offset = found
            if isinstance(name, str) and value:
                self._note(name, value)
                recovery.take_group(name, value)
            elif name == entries.start:
                journal_start, lacks_journal = offset, False
        if self._checksum != summary.checksum:
            raise _corrupt("its groups fail their checksum")
        for number, entry in self._journal(
            reader, topic, range(journal_start, stored.stop), entries
        ):
            self._note(number, entry)
            recovery.take_entry(number, entry)
        return recovery

    def _latest(
        self, reader: Reader, topic: str, stored: range
    ) -> Iterator[tuple[Name, bytes, int]]:
        """Backwards, the latest value of each name and its offset. An entry's is left empty."""
        seen: set[Name] = set()
        later_chunks: dict[Name, dict[int, bytes]] = {}
        for end in range(stored.stop, stored.start, -_WINDOW):
            window = []
            for record in reader.scan(
                topic, {self.partition: range(max(end - _WINDOW, stored.start), end)}
            ):
                if (place := _parse(record.key() or b"")) and place[0] not in seen:
                    is_wanted = isinstance(place[0], str) or place[0] == _SUMMARY
                    window.append(
                        (*place, record.value() if is_wanted else None, record.offset() or 0)
                    )
            for name, index, chunk, offset in reversed(window):
                if name in seen:
                    continue
                if chunk:
                    later_chunks.setdefault(name, {}).setdefault(index, chunk)
                if not index:
                    seen.add(name)
                    chunks = later_chunks.pop(name, {})
                    yield (
                        name,
                        _joined([chunks[k] for k in sorted(chunks)]) if chunk else b"",
                        offset,
                    )

    def _journal(
        self, reader: Reader, topic: str, offsets: range, entries: range
    ) -> Iterator[tuple[int, bytes]]:
        number, chunks = entries.start, list[bytes]()
        for record in reader.scan(topic, {self.partition: offsets}) if entries else ():
            if _parse(record.key() or b"") == (number, len(chunks)) and (chunk := record.value()):
                chunks.append(chunk)
                if len(chunks) == int.from_bytes(chunks[0][:4], "little"):
                    entry, chunks = _joined(chunks), []
                    yield number, entry
                    number += 1
        if number != entries.stop:
            raise _corrupt(f"entry {number} of its groups' journal is missing")

    def _replace(self, name: Name, value: bytes | None) -> Iterator[KafkaWrite]:
        before, count = _count(self._sizes.get(name, 0)), _count(len(value or b""))
        self._note(name, value)
        if value:
            prefix = _PREFIX.pack(count, crc32(value))
            for index in range(count):
                chunk = value[index * CHUNK_SIZE : (index + 1) * CHUNK_SIZE]
                yield _key(self.partition, name, index), prefix + chunk
        for index in range(count, before):
            yield _key(self.partition, name, index), None

    def _note(self, name: Name, value: bytes | None) -> None:
        self.size += len(value or b"") - self._sizes.pop(name, 0)
        if value:
            self._sizes[name] = len(value)
        if isinstance(name, str):
            self._checksum ^= self._checksums.pop(name, 0)
            if value:
                self._checksums[name] = crc32(value, crc32(name.encode()))
                self._checksum ^= self._checksums[name]


def _count(size: int) -> int:
    return -(-size // CHUNK_SIZE)


def _key(partition: int, name: Name, index: int) -> bytes:
    suffix = b"g:" + name.encode() if isinstance(name, str) else b"j:%d" % name
    return b"%d%s%d:%s" % (partition, GROUP_MARK, index, suffix)


def _parse(key: bytes) -> tuple[Name, int] | None:
    if GROUP_MARK not in key:
        return None
    with reporting_corruption():
        index, kind, name = key.partition(GROUP_MARK)[2].split(b":", 2)
        return name.decode() if kind == b"g" else int(name), int(index)


def _joined(chunks: list[bytes]) -> bytes:
    value = b"".join(memoryview(chunk)[_PREFIX.size :] for chunk in chunks)
    if chunks[0][: _PREFIX.size] != _PREFIX.pack(len(chunks), crc32(value)):
        raise _corrupt("a record of its groups fails its checksum")
    return value


def _corrupt(cause: str) -> StateError:
    return StateError(f"the checkpoint is corrupt: {cause}")
