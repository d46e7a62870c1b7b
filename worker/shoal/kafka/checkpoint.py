"""A checkpoint as records of the state topic: chunks of the state's bytes, then a head.

A transaction writes the head and only the chunks that changed, so the latest committed record of
each key always adds up to a whole checkpoint. That is also all that compaction keeps.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated
from zlib import crc32

import msgspec

from shoal.errors import StateError

VERSION = 1
CHUNK_SIZE = 8192
_SEAL_SIZE = 8
_PATCHES_PER_WHOLE = 4  # in bytes

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Records = Mapping[bytes, bytes | None]


class IncompleteError(StateError):
    """A chunk is not among the records given. Earlier ones may still hold it."""


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    """`state` is empty for a model that has seen no record. Its ids then start at `next_id`."""

    topic: str
    topic_id: str | None
    next_offset: int
    next_id: int
    state: bytes


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Head(_Versioned, frozen=True):
    topic: str
    topic_id: str | None
    next_offset: Count
    next_id: Count
    size: Count
    checksum: int


def head_key(partition: int) -> bytes:
    return b"%d:head" % partition


class Writer:
    """Writes every chunk now and then, so that a restore never has to read far back."""

    def __init__(self, partition: int, stored: bytes) -> None:
        self.partition = partition
        self.stored = stored
        self._left_for_patches = 0

    def records(self, checkpoint: Checkpoint) -> list[tuple[bytes, bytes | None]]:
        whole = self._left_for_patches <= 0
        records = list(write(self.partition, checkpoint, self.stored, whole=whole))
        self.stored = checkpoint.state
        if whole:
            self._left_for_patches = _PATCHES_PER_WHOLE * len(checkpoint.state)
        else:
            self._left_for_patches -= sum(len(value or b"") for _, value in records)
        return records


def write(
    partition: int, checkpoint: Checkpoint, stored: bytes, *, whole: bool = False
) -> Iterator[tuple[bytes, bytes | None]]:
    """The keys and values that turn the `stored` state into `checkpoint`. The head comes last."""
    state = checkpoint.state
    for start in range(0, max(len(state), len(stored)), CHUNK_SIZE):
        chunk = state[start : start + CHUNK_SIZE]
        if whole or chunk != stored[start : start + CHUNK_SIZE]:
            yield _chunk_key(partition, start), chunk or None
    head = Head(
        VERSION,
        checkpoint.topic,
        checkpoint.topic_id,
        checkpoint.next_offset,
        checkpoint.next_id,
        len(state),
        crc32(state),
    )
    text = msgspec.json.encode(head)
    yield head_key(partition), _seal(text) + text


def read_head(partition: int, latest: Records) -> Head | None:
    value = latest.get(head_key(partition))
    if value is None:
        return None
    seal, text = value[:_SEAL_SIZE], value[_SEAL_SIZE:]
    if seal != _seal(text):
        raise StateError("the checkpoint is corrupt: its head fails its checksum")
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version == VERSION:
            return msgspec.json.decode(text, type=Head)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StateError(f"the checkpoint is corrupt: {error}") from None
    raise StateError(f"the checkpoint has format {version}, which needs a newer release of shoal")


def read(partition: int, latest: Records) -> Checkpoint | None:
    """The checkpoint in the latest value of each key, or None if there is no head."""
    head = read_head(partition, latest)
    if head is None:
        return None
    chunks: list[bytes] = []
    for start in range(0, head.size, CHUNK_SIZE):
        chunk = latest.get(_chunk_key(partition, start))
        if chunk is None:
            raise IncompleteError(f"the checkpoint is corrupt: chunk {len(chunks)} is missing")
        chunks.append(chunk)
    state = b"".join(chunks)
    if (len(state), crc32(state)) != (head.size, head.checksum):
        raise StateError("the checkpoint is corrupt: its chunks fail their checksum")
    return Checkpoint(
        topic=head.topic,
        topic_id=head.topic_id,
        next_offset=head.next_offset,
        next_id=head.next_id,
        state=state,
    )


def _chunk_key(partition: int, start: int) -> bytes:
    return b"%d:%d" % (partition, start // CHUNK_SIZE)


def _seal(text: bytes) -> bytes:
    return b"%08x" % crc32(text)
