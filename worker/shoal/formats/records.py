"""What a record is, the limits on one, and why one may be refused."""

from typing import Annotated, Any, Literal, Protocol

import msgspec

MAX_RECORD_BYTES = 16 << 20
MAX_NESTING = 100
UNREADABLE = "(out of range)"  # stands in a document for a time that Python cannot hold

Reason = Literal[
    "malformed",
    "too_large",
    "too_deep",
    "unknown_schema",
    "no_vector",
    "wrong_dimensions",
    "not_a_number",
    "out_of_range",
    "missing_fields",
    "bad_time",
    "no_group",
]


class BadRecordError(Exception):
    """The record becomes a dead letter. `detail` never quotes the record, which may be private."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail

    def detached(self) -> "BadRecordError":
        """A copy to keep. The traceback and the context would keep the whole batch alive."""
        return BadRecordError(self.reason, self.detail)


class Record(Protocol):
    """The methods of `confluent_kafka.Message`, so that the hot path wraps nothing."""

    def value(self) -> Any: ...
    def key(self) -> Any: ...
    def offset(self) -> Any: ...
    def timestamp(self) -> tuple[int, int]: ...
    def headers(self) -> Any: ...


class Records(Protocol):
    def __getitem__(self, position: int, /) -> Record: ...


class StoredRecord(msgspec.Struct, frozen=True, array_like=True):
    """A record that outlives its message, or never had one. Kafka's -1 stands for no timestamp."""

    position: int
    payload: bytes | None
    key_bytes: bytes | None = None
    milliseconds: Annotated[int, msgspec.Meta(le=2**63 - 1)] = -1
    header_pairs: list[tuple[str, bytes | None]] | None = None

    @classmethod
    def copy_of(cls, record: Record) -> "StoredRecord":
        try:
            headers = record.headers()
        except (UnicodeDecodeError, SystemError):  # how the client reports a name that is not UTF-8
            headers = None
        return cls(record.offset(), record.value(), record.key(), record.timestamp()[1], headers)

    def value(self) -> bytes | None:
        return self.payload

    def key(self) -> bytes | None:
        return self.key_bytes

    def offset(self) -> int:
        return self.position

    def timestamp(self) -> tuple[int, int]:
        return int(self.milliseconds >= 0), self.milliseconds

    def headers(self) -> list[tuple[str, bytes | None]] | None:
        return self.header_pairs


def check_size(value: bytes) -> None:
    if not value:
        raise BadRecordError("malformed", "the record is empty")
    if len(value) > MAX_RECORD_BYTES:
        raise BadRecordError("too_large", f"{len(value)} bytes; the limit is {MAX_RECORD_BYTES}")
