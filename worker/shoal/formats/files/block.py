"""A block is a run of a file's rows, which stand in for records."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from shoal.config import InputSettings
from shoal.formats.batch import Batch
from shoal.formats.decoders import Decoder
from shoal.formats.paths import lookup
from shoal.formats.records import BadRecordError, StoredRecord
from shoal.formats.shape import Shape


class FileOptions(NamedTuple):
    """What the user says about a text file, where the file itself leaves doubt."""

    encoding: str | None = None
    decimal: str | None = None
    header: bool | None = None


class Block(ABC):
    """A row's offset is its number from 0, where blank rows do not count and bad ones do.

    A row's position is its index in the block.
    """

    def __init__(self, first_offset: int, count: int, lines: Sequence[int] | None = None) -> None:
        self._first_offset = first_offset
        self._count = count
        self._lines = lines

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, position: int) -> StoredRecord:
        return StoredRecord(self._first_offset + position, None)

    def place(self, position: int) -> str:
        if self._lines is None:
            return f"row {self._first_offset + position}"
        return f"line {self._lines[position]}"

    def text(self, position: int) -> bytes | None:
        """The row as the file has it, where that was kept."""
        return None

    def candidates(self, settings: InputSettings) -> Sequence[int]:
        """The positions of all rows, less any that `input.where` is quickly seen to skip."""
        return range(len(self))

    @abstractmethod
    def size(self, position: int) -> int:
        """About how many bytes the row has."""

    @abstractmethod
    def documents(
        self, positions: Sequence[int], settings: InputSettings, shape: Shape | None = None
    ) -> list[Any]:
        """These rows as documents, with a `BadRecordError` for each that is not one."""

    def values_at(self, path: str) -> list[Any]:
        """Each row's value at a path, or None."""
        documents = self.documents(range(len(self)), InputSettings())
        return [lookup(document, path) for document in documents]

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        """This is right for any block. Subclasses have faster ways."""
        return _Documents(settings).decode(self.documents(range(len(self)), settings, shape), shape)


class Rows(NamedTuple):
    """`blocks` starts from the top at each call. It also yields the share of the file read."""

    blocks: Callable[[], Iterator[tuple[Block, float]]]
    note: str | None = None


class _Documents(Decoder):
    def parse(self, value: Any) -> Any:
        if isinstance(value, BadRecordError):
            raise value
        return value
