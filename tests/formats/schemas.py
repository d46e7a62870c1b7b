"""Avro and Protobuf schemas for tests. Descriptors are written out, so no compiler is needed."""

from functools import cache

from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    message_factory,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)

PLACE = """
name: "place.proto" package: "geo" syntax: "proto3"
message_type { name: "Place" field { name: "height" number: 1 type: TYPE_FLOAT } }
"""
READING = """
name: "reading.proto" package: "plant" syntax: "proto3"
dependency: ["google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto", "place.proto"]
enum_type { name: "Mode" value { name: "IDLE" number: 0 } value { name: "BUSY" number: 1 } }
message_type {
  name: "Reading"
  field { name: "values" number: 1 type: TYPE_DOUBLE label: LABEL_REPEATED }
  field { name: "x" number: 2 type: TYPE_DOUBLE }
  field { name: "y" number: 3 type: TYPE_INT64 proto3_optional: true oneof_index: 0 }
  field { name: "z" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.DoubleValue" }
  field { name: "at" number: 5 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "mode" number: 6 type: TYPE_ENUM type_name: ".plant.Mode" }
  field { name: "place" number: 7 type: TYPE_MESSAGE type_name: ".geo.Place" }
  oneof_decl { name: "_y" }
}
message_type { name: "Later"
  nested_type {
    name: "Inner"
    field { name: "added" number: 1 type: TYPE_STRING }
    field { name: "x" number: 2 type: TYPE_SINT32 }
  }
}
"""


def avro_record(name="Reading", /, **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def proto_file(text):
    return text_format.Parse(text, descriptor_pb2.FileDescriptorProto())


@cache
def proto_class(name, text=READING):
    pool = descriptor_pool.DescriptorPool()
    for known in (timestamp_pb2, wrappers_pb2):
        pool.AddSerializedFile(known.DESCRIPTOR.serialized_pb)
    for file in (PLACE, text):
        pool.Add(proto_file(file))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"plant.{name}"))
