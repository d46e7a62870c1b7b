"""Parquet: numeric columns, or one column of lists."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from shoal.errors import InputError
from shoal.formats.batch import Rejects
from shoal.formats.files.block import Block, Rows
from shoal.formats.files.table import TableBlock
from shoal.formats.shape import Shape

_BLOCK_VALUES = 1 << 19
_FEWEST_BLOCK_ROWS = 256


class ParquetBlock(TableBlock):
    def _values(self, column: Any, is_feature: bool) -> list[Any]:
        if pa.types.is_timestamp(column.type):  # Python has no nanoseconds
            column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
        try:
            return list(column.to_pylist())
        except (ValueError, OverflowError) as error:
            raise InputError(f"a column of {column.type} cannot be read: {error}") from None

    def _vectors(self, shape: Shape, rejects: Rejects) -> NDArray[np.float64] | None:
        if shape.fields:
            columns = [self._columns[name] for name in shape.fields]
            if not all(map(_is_numeric, columns)):
                return None
            return np.stack([_floats(column) for column in columns]).T.copy()
        lists = self._columns[shape.vector]
        if not pa.types.is_nested(lists.type) or pa.types.is_struct(lists.type) or lists.null_count:
            return None
        if pa.types.is_map(lists.type):
            return None
        numbers, widths = pc.list_flatten(lists), pc.list_value_length(lists).to_numpy()
        if not _is_numeric(numbers) or numbers.null_count or (widths != shape.dimensions).any():
            return None
        return _floats(numbers).reshape(-1, shape.dimensions).copy()


def parquet_rows(path: Path) -> Rows:
    def blocks() -> Iterator[tuple[Block, float]]:
        try:
            with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
                offset, count = 0, file.metadata.num_rows
                for batch in file.iter_batches(_block_rows(file.metadata), use_threads=False):
                    block = ParquetBlock(offset, pa.Table.from_batches([batch]))
                    offset += len(block)
                    yield block, offset / count
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"is not a whole Parquet file: {error}") from None

    return Rows(blocks)


def _block_rows(metadata: Any) -> int:
    if not metadata.num_rows:
        return _FEWEST_BLOCK_ROWS
    group = metadata.row_group(0)
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    return int(max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES * group.num_rows // max(values, 1)))


def _is_numeric(column: Any) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def _floats(column: Any) -> NDArray[np.float64]:
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
