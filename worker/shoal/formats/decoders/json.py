"""JSON records, plain or with the Schema Registry's header.

Most records take a shortcut. The rest are parsed in full, which also says what is wrong with them.
"""

import codecs
from collections.abc import Sequence
from typing import Any

import numpy as np

from shoal.formats.batch import Batch
from shoal.formats.decoders.base import Decoder
from shoal.formats.decoders.json_typed import typed_records
from shoal.formats.decoders.registered import HEADER_BYTES, MAGIC
from shoal.formats.json_text import parse_json
from shoal.formats.records import BadRecordError, check_size
from shoal.formats.shape import Shape

SHORT_ARRAY = 48  # up to here, an object for each number costs less than simdjson's checks

try:
    from shoal.formats.decoders import json_arrays
except ImportError:  # pysimdjson is installed only where it has wheels
    json_arrays = None  # type: ignore[assignment]


class JsonDecoder(Decoder):
    def parse(self, value: bytes) -> Any:
        check_size(value)
        has_header = value.startswith(MAGIC)
        text = value[HEADER_BYTES:] if has_header else value.removeprefix(codecs.BOM_UTF8)
        try:
            return parse_json(text)
        except BadRecordError as error:
            if not has_header or error.reason != "malformed":
                raise
        detail = "not JSON, and starts like Avro or Protobuf; check input.format"
        raise BadRecordError("malformed", detail)

    def decode(self, values: Sequence[bytes], shape: Shape) -> Batch:
        is_bare = not (
            shape.vector or shape.fields or self.settings.extras or self.settings.features
        )
        if json_arrays and is_bare and (rows := json_arrays.whole_batch(values, shape)) is not None:
            return Batch(rows, np.arange(len(values)))
        return super().decode(values, shape)

    def shortcut(
        self, values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
    ) -> list[Any]:
        if json_arrays and not shape.fields and shape.dimensions > SHORT_ARRAY:
            return json_arrays.long_arrays(values, shape, extras, documents)
        return typed_records(values, shape, extras, documents)
