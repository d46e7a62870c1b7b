"""JSON Lines: each line is what a JSON record's value would be."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from shoal.config import InputSettings
from shoal.errors import InputError
from shoal.formats.batch import Batch
from shoal.formats.decoders.json import JsonDecoder
from shoal.formats.files.block import Block, Rows
from shoal.formats.records import MAX_RECORD_BYTES, BadRecordError
from shoal.formats.shape import Shape

_BLOCK_BYTES = 1 << 20
_MOST_BLOCK_LINES = 10_000


class JsonBlock(Block):
    def __init__(self, first_offset: int, values: list[bytes], lines: list[int]) -> None:
        super().__init__(first_offset, len(values), lines)
        self._values = values

    def text(self, position: int) -> bytes:
        return self._values[position]

    def size(self, position: int) -> int:
        return len(self._values[position])

    def documents(
        self, positions: Sequence[int], settings: InputSettings, shape: Shape | None = None
    ) -> list[Any]:
        decoder, documents = JsonDecoder(settings), []
        for position in positions:
            try:
                documents.append(decoder.parse(self._values[position]))
            except BadRecordError as error:
                documents.append(error.detached())
        return documents

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        return JsonDecoder(settings).decode(self._values, shape)


def is_json(start: bytes) -> bool:
    """Whether most of these first lines open an array or an object."""
    text = start.removeprefix(codecs.BOM_UTF8).lstrip()
    has_list_on_each_line = re.match(rb"[^\n]+\]\s*\n\s*\[", text)  # as SenML has
    if re.match(rb"\[\s*[\[{]|[\[{][ \t]*[\r\n]", text) and not has_list_on_each_line:
        raise InputError(
            "is one JSON document, not JSON Lines with one record a line; "
            "`jq -c '.[]'` converts an array of records"
        )
    lines = [line.lstrip() for line in text.splitlines() if line.strip()]
    return 2 * sum(line.startswith((b"[", b"{")) for line in lines) >= len(lines) > 0


def json_rows(path: Path) -> Rows:
    def blocks() -> Iterator[tuple[Block, float]]:
        offset, size, done, total = 0, 0, 0, path.stat().st_size
        values: list[bytes] = []
        numbers: list[int] = []
        for number, line in enumerate(_lines(path), 1):
            size += len(line)
            if value := line.strip():
                values.append(value)
                numbers.append(number)
            if size >= _BLOCK_BYTES or len(values) >= _MOST_BLOCK_LINES:
                done += size
                yield JsonBlock(offset, values, numbers), done / total
                offset, size, values, numbers = offset + len(values), 0, [], []
        yield JsonBlock(offset, values, numbers), 1.0

    return Rows(blocks)


def _lines(path: Path) -> Iterator[bytes]:
    """A line past the size limit is cut just after it, and so is refused without being held."""
    limit = MAX_RECORD_BYTES + 2
    with path.open("rb", _BLOCK_BYTES) as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        while line := file.readline(limit):
            if len(line) == limit and not line.endswith(b"\n"):
                while (rest := file.readline(limit)) and not rest.endswith(b"\n"):
                    pass
                line = b"?" * limit
            yield line
