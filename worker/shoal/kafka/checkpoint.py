"""A checkpoint as records of the state topic: numbered chunks, and then a head.

The chunks hold a whole state, followed by a journal of entries that each start with their length.
A commit either adds chunks for one more entry, or starts again at chunk 0 and deletes the rest.
It always writes the head. So the latest committed record of each key adds up to a checkpoint, and
that is also all that compaction keeps.
"""

import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from zlib import crc32

import msgspec
from msgspec.structs import asdict, replace

from shoal.errors import NewerFormatError, StateError
from shoal.pipeline.storage.schema import Count

VERSION = 2
CHUNK_SIZE = 8192  # This fits under any message limit that shoal accepts.
GROUP_MARK = b":groups:"  # in the keys of `group_records`, which share the topic
_HEAD_CHECKSUM_SIZE = 8
_ENTRY_LENGTH = struct.Struct("<I")

Records = Mapping[bytes, bytes | None]
Writes = list[tuple[bytes, bytes | None]]


class IncompleteError(StateError):
    """A chunk is not among the records given. Earlier ones may still hold it."""


class Position(msgspec.Struct, frozen=True, kw_only=True):
    """Where a model stands: in which input, and at which of its own cluster ids."""

    topic: str
    topic_id: str | None
    next_offset: Count
    next_id: Count


class Checkpoint(msgspec.Struct, frozen=True):
    """`state` is empty for a model that has seen no record. Its ids then start at `next_id`."""

    position: Position
    state: bytes
    journal: tuple[bytes, ...] = ()


class Head(Position, frozen=True, kw_only=True):
    """Sizes are in bytes. `allowance` is what the input since the last whole state has paid for."""

    version: int = VERSION
    chunks: Count
    state_size: Count
    journal_size: Count = 0
    checksum: int
    allowance: Count = 0


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class _Format1Head(msgspec.Struct, frozen=True):
    """Format 1 has the same keys and checksums, chunks of 8 KiB, and no journal."""

    topic: str
    topic_id: str | None
    next_offset: Count
    next_id: Count
    size: Count
    checksum: int

    def convert(self) -> Head:
        fields = asdict(self)
        size = fields.pop("size")
        return Head(**fields, version=1, chunks=-(-size // 8192), state_size=size)


class Writer:
    """Makes the records that follow those of `head`, which it keeps up to date."""

    def __init__(self, partition: int, head: Head | None = None) -> None:
        self.partition = partition
        self.head = head

    def rewrite(self, checkpoint: Checkpoint) -> Writes:
        """Replace all that is stored."""
        journal = b"".join(map(_with_length, checkpoint.journal))
        data = checkpoint.state + journal
        records = self._chunks(0, data)
        stale = range(len(records), self.head.chunks if self.head else 0)
        self.head = Head(
            **asdict(checkpoint.position),
            chunks=len(records),
            state_size=len(checkpoint.state),
            journal_size=len(journal),
            checksum=crc32(data),
        )
        records += [(_chunk_key(self.partition, number), None) for number in stale]
        return [*records, self._head_record()]

    def append(self, position: Position, entry: bytes, allowance: int) -> Writes:
        """Add an entry to the journal of a stored checkpoint."""
        assert self.head
        data = _with_length(entry)
        records = self._chunks(self.head.chunks, data)
        self.head = replace(
            self.head,
            **asdict(position),
            chunks=self.head.chunks + len(records),
            journal_size=self.head.journal_size + len(data),
            checksum=crc32(data, self.head.checksum),
            allowance=allowance,
        )
        return [*records, self._head_record()]

    def _chunks(self, first: int, data: bytes) -> Writes:
        return [
            (_chunk_key(self.partition, number), data[start : start + CHUNK_SIZE])
            for number, start in enumerate(range(0, len(data), CHUNK_SIZE), first)
        ]

    def _head_record(self) -> tuple[bytes, bytes]:
        text = msgspec.json.encode(self.head)
        return head_key(self.partition), _head_checksum(text) + text


def head_key(partition: int) -> bytes:
    return b"%d:head" % partition


def read_head(partition: int, latest: Records) -> Head | None:
    """Every format's head is a checksum and then JSON with a `version`, so any release can tell."""
    value = latest.get(head_key(partition))
    if value is None:
        return None
    checksum, text = value[:_HEAD_CHECKSUM_SIZE], value[_HEAD_CHECKSUM_SIZE:]
    if checksum != _head_checksum(text):
        raise StateError("the checkpoint is corrupt: its head fails its checksum")
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version == 1:
            return msgspec.json.decode(text, type=_Format1Head).convert()
        if version <= VERSION:
            return msgspec.json.decode(text, type=Head)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StateError(f"the checkpoint is corrupt: {error}") from None
    raise NewerFormatError(f"the checkpoint has format {version}; upgrade shoal to open it")


def readable_head(partition: int, latest: Records) -> Head | None:
    with suppress(StateError):
        return read_head(partition, latest)
    return None


def read(partition: int, latest: Records) -> Checkpoint | None:
    """The checkpoint in the latest value of each key, or None if there is no head."""
    head = read_head(partition, latest)
    if head is None:
        return None
    chunks = []
    for number in range(head.chunks):
        chunk = latest.get(_chunk_key(partition, number))
        if chunk is None:
            raise IncompleteError(f"the checkpoint is corrupt: chunk {number} is missing")
        chunks.append(chunk)
    data = b"".join(chunks)
    if (len(data), crc32(data)) != (head.state_size + head.journal_size, head.checksum):
        raise StateError("the checkpoint is corrupt: its chunks fail their checksum")
    position = msgspec.convert(asdict(head), Position)
    return Checkpoint(position, data[: head.state_size], tuple(_entries(data, head.state_size)))


def located(error: NewerFormatError, topic: str, partition: int) -> NewerFormatError:
    """The error as a command shows it. It offers no reset, since the checkpoint is sound."""
    return NewerFormatError(f"{topic} partition {partition}: {error}. Nothing was changed")


def _entries(data: bytes, start: int) -> Iterator[bytes]:
    while start < len(data):
        body = start + _ENTRY_LENGTH.size
        start = body + int.from_bytes(data[start:body], "little")
        if start > len(data):
            raise StateError("the checkpoint is corrupt: its journal is cut short")
        yield data[body:start]


def _with_length(entry: bytes) -> bytes:
    return _ENTRY_LENGTH.pack(len(entry)) + entry


def _chunk_key(partition: int, number: int) -> bytes:
    return b"%d:%d" % (partition, number)


def _head_checksum(text: bytes) -> bytes:
    return b"%08x" % crc32(text)
