"""JSON records, plain or with the Schema Registry's header.

Most records take a shortcut. The rest are parsed in full, which also says what is wrong with them.
"""

import codecs
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from shoal.formats.batch import Batch
from shoal.formats.decoders.base import Decoder
from shoal.formats.decoders.json_nesting import is_too_deep
from shoal.formats.decoders.json_shortcuts import (
    arrays_at_path,
    bare_arrays,
    typed_objects,
    whole_batch,
)
from shoal.formats.decoders.registered import HEADER_BYTES, MAGIC
from shoal.formats.records import MAX_NESTING, BadRecordError, check_size
from shoal.formats.shape import Shape

SHORT_ARRAY = 48  # up to here, an object for each number costs less than simdjson's checks


class JsonDecoder(Decoder):
    def parse(self, value: bytes) -> Any:
        check_size(value)
        has_header = value.startswith(MAGIC)
        text = value[HEADER_BYTES:] if has_header else value.removeprefix(codecs.BOM_UTF8)
        if is_too_deep(text):
            raise BadRecordError("too_deep", f"nested more than {MAX_NESTING} levels deep")
        try:
            return msgspec.json.decode(text)
        except msgspec.ValidationError as error:
            raise BadRecordError("out_of_range", str(error)) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            detail = str(error) if isinstance(error, msgspec.DecodeError) else "not UTF-8 text"
            if has_header:
                detail = "not JSON, and starts like Avro or Protobuf; check input.format"
            raise BadRecordError("malformed", detail) from None

    def decode(self, values: Sequence[bytes], shape: Shape) -> Batch:
        extras = self.settings.extras
        documents: list[Any] = [None] * len(values)
        if shape.vector and shape.dimensions > SHORT_ARRAY:
            rows = arrays_at_path(values, shape, extras, documents)
        elif shape.vector or shape.fields:
            rows = typed_objects(values, shape, extras, documents)
        elif extras:
            rows = [None] * len(values)
        elif (vectors := whole_batch(values, shape)) is not None:
            return Batch(vectors, np.arange(len(values)))
        else:
            rows = bare_arrays(values, shape)
        return self.complete(values, shape, rows, documents)
