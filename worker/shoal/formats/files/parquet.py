"""Parquet: numeric columns, or one column of lists."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from shoal.errors import InputError
from shoal.formats.files.block import Block, Rows
from shoal.formats.files.table import TableBlock, Use, is_text
from shoal.formats.records import MAX_RECORD_BYTES
from shoal.formats.shape import listed

_BLOCK_BYTES = 4 << 20
_BLOCK_BYTES_PER_COLUMN = 2 << 10  # Each column of a block has a fixed cost to spread.
_BYTES_PER_VALUE = 8
_CONVERSION_ERRORS = (pa.ArrowException, ValueError, OverflowError, LookupError)


class ParquetBlock(TableBlock):
    def _values(self, column: Any, use: Use) -> list[Any]:
        return _python_values(column)

    def _numbers(self, column: Any) -> NDArray[np.float64] | None:
        kinds = (pa.types.is_integer, pa.types.is_floating, is_text)
        if any(is_kind(column.type) for is_kind in kinds):
            with suppress(pa.ArrowException):
                return np.asarray(column.cast(pa.float64(), safe=False))
        return None

    def _arrays(self, column: Any, dimensions: int) -> NDArray[np.float64] | None:
        if not _is_list(column.type):
            return super()._arrays(column, dimensions)
        if column.null_count or (np.asarray(pc.list_value_length(column)) != dimensions).any():
            return None
        items = pc.list_flatten(column)
        numbers = None if items.null_count else self._numbers(items)
        return None if numbers is None else numbers.reshape(-1, dimensions).copy()


def parquet_rows(path: Path) -> Rows:
    with _opened(path) as file:
        sizes = [_row_sizes(file, group) for group in range(file.num_row_groups)]
        names = list(dict.fromkeys(file.schema_arrow.names))
    # A few bytes on disk can stand for gigabytes, so such a column is refused before it is read.
    huge = [name for name in names if any(each[name] > MAX_RECORD_BYTES for each in sizes)]
    names = [name for name in names if name not in huge]
    note = f"not reading {listed(huge)} (over {MAX_RECORD_BYTES} bytes a row)" if huge else None
    if not names:
        raise InputError(note or "has no columns")
    budget = max(_BLOCK_BYTES, len(names) * _BLOCK_BYTES_PER_COLUMN)
    size = max((sum(each[name] for name in names) for each in sizes), default=0)

    def blocks() -> Iterator[tuple[Block, float]]:
        with _opened(path) as file:
            columns, offset = names if huge else None, 0
            # Metadata does not show a long text that many rows share, but a first row does.
            first = next(file.iter_batches(1, columns=columns, use_threads=False), None)
            step = max(1, budget // max(size, first.nbytes if first else 0, 1))
            for batch in file.iter_batches(step, columns=columns, use_threads=False):
                yield ParquetBlock(offset, batch), (offset + len(batch)) / file.metadata.num_rows
                offset += len(batch)

    return Rows(blocks, note)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except (*_CONVERSION_ERRORS, OSError, ZeroDivisionError):
        raise InputError("is not a whole Parquet file: it is cut short or damaged") from None


def _row_sizes(file: Any, group: int) -> Counter[str]:
    """By column, the mean bytes that a row of the group takes in memory, from the metadata."""
    # Damaged metadata of a column aborts the process if it is asked for directly. A read of no
    # rows checks it first, and raises.
    next(file.reader.iter_batches(0, row_groups=[group], use_threads=False), None)
    metadata, sizes = file.metadata.row_group(group), Counter[str]()
    for index, (name, *_) in enumerate(file.reader.column_paths):
        chunk = metadata.column(index)
        size = max(chunk.total_uncompressed_size, chunk.num_values * _BYTES_PER_VALUE)
        sizes[name] += size // max(metadata.num_rows, 1)
    return sizes


def _python_values(column: Any) -> list[Any]:
    """A value that Python cannot hold becomes a text that says so, and so harms no other."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType) and pa.types.is_nested(kind.storage_type):
        return _python_values(column.storage)
    if pa.types.is_struct(kind):
        names, children = [field.name for field in kind], map(_python_values, column.flatten())
        return [dict(zip(names, row, strict=True)) for row in zip(*children, strict=True)]
    if _is_list(kind):
        lengths = np.asarray(pc.list_value_length(column).fill_null(0))
        if (too_long := lengths > MAX_RECORD_BYTES // _BYTES_PER_VALUE).any():
            values = iter(_python_values(column.filter(~too_long)))
            return ["(a list that is too long)" if long else next(values) for long in too_long]
    if pa.types.is_timestamp(kind) and kind.unit == "ns":  # Python has no nanoseconds.
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    elif pa.types.is_duration(kind) and kind.unit == "ns":
        column = column.cast(pa.duration("us"), safe=False)
    elif pa.types.is_time64(kind):
        column = column.cast(pa.time64("us"), safe=False)
    try:
        cells: list[Any] = column.to_pylist()
    except _CONVERSION_ERRORS:
        cells = list(map(_python_value, column))
    if pa.types.is_map(kind):
        return [{str(k): v for k, v in cell} if isinstance(cell, list) else cell for cell in cells]
    return cells


def _python_value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except _CONVERSION_ERRORS:
        return f"(an unreadable {scalar.type})"


def _is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not (
        pa.types.is_map(kind)
    )
