"""A record with an id and an array of floats, through Confluent's own serializers."""

import json
import warnings

from confluent_kafka.serialization import MessageField, SerializationContext

from tests.formats.schemas import avro_record, proto_class

with warnings.catch_warnings(record=True):  # of its own dependencies
    from confluent_kafka.schema_registry import SchemaRegistryClient, avro, protobuf

AVRO = json.dumps(avro_record(id="long", vector={"type": "array", "items": "float"}))
PROTOBUF = """
name: "embedding.proto" package: "plant" syntax: "proto3"
message_type {
  name: "Embedding"
  field { name: "id" number: 1 type: TYPE_INT64 }
  field { name: "vector" number: 2 type: TYPE_FLOAT label: LABEL_REPEATED }
}
"""
Embedding = proto_class("Embedding", PROTOBUF)


def serialized(form, registry, rows, topic=None):
    client = SchemaRegistryClient({"url": registry})
    context = SerializationContext(topic or form, MessageField.VALUE)
    if form == "avro":
        write, record = avro.AvroSerializer(client, AVRO), dict
    else:
        write, record = protobuf.ProtobufSerializer(Embedding, client), Embedding
    return [write(record(id=at, vector=row), context) for at, row in enumerate(rows.tolist())]


def deserializer(form, registry):
    if form == "avro":
        return avro.AvroDeserializer(SchemaRegistryClient({"url": registry}))
    return protobuf.ProtobufDeserializer(Embedding)
