"""Records come from confluent-kafka's own serializers."""

import json
import traceback
from datetime import UTC, datetime

import numpy as np
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from shoal.errors import RegistryUnavailableError, SettingsError
from shoal.formats.decoders import decoder_for
from shoal.formats.shape import Shape
from shoal.kafka.registry import open_registry
from shoal.pipeline import Pipeline
from tests.formats.schemas import READING, avro_record, proto_class
from tests.programs import free_port
from tests.records import blobs, records_of, run, settings_with
from tests.schema_registry import StandInRegistry

CONTEXT = SerializationContext("features", MessageField.VALUE)
NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)
FLOATS = {"type": "array", "items": "double"}


@pytest.fixture
def server():
    with StandInRegistry() as running:
        yield running


@pytest.fixture
def client(server):
    return SchemaRegistryClient({"url": server.url})


def reading(server, kind, *overrides):
    settings = settings_with(f"input.format={kind}", f"input.registry.url={server.url}", *overrides)
    return settings, open_registry(settings)


def decode(server, kind, values, shape, *overrides):
    settings, registry = reading(server, kind, *overrides)
    decoder = decoder_for(settings.input, registry)
    decoder.prepare(values)
    return decoder.decode(values, shape)


def avro(client, document, **types):
    return AvroSerializer(client, json.dumps(avro_record(**types)))(document, CONTEXT)


def protobuf(client, name="Reading", **values):
    message_class = proto_class(name)
    return ProtobufSerializer(message_class, client)(message_class(**values), CONTEXT)


@pytest.mark.parametrize("kind", ["avro", "protobuf", "json"])
def test_every_format_gives_the_clusters_of_plain_json(server, client, kind):
    rows = blobs(400)[0].tolist()
    if kind == "avro":
        serialize = AvroSerializer(client, json.dumps(avro_record(values=FLOATS)))
        values = [serialize({"values": row}, CONTEXT) for row in rows]
    elif kind == "protobuf":
        serialize = ProtobufSerializer(proto_class("Reading"), client)
        values = [serialize(proto_class("Reading")(values=row), CONTEXT) for row in rows]
    else:
        serialize = JSONSerializer('{"title": "Reading", "type": "object"}', client)
        values = [serialize({"values": row}, CONTEXT) for row in rows]
    settings, registry = reading(server, kind)
    records = records_of(values)
    result = run(settings, records[:50], records[50:], registry=registry, restart=True)
    assert result.snapshot == run(settings_with(), records_of(rows)).snapshot


def test_an_avro_schema_may_evolve(server, client):
    values = [
        avro(client, {"x": 1, "y": None}, x="int", y=["null", "double"]),
        avro(client, {"z": "new", "y": 4.0, "x": 3.0}, z="string", y="float", x="double"),
        avro(client, {"y": 6.0}, y="double"),
    ]
    batch = decode(server, "avro", values, Shape(2, fields=("x", "y")))
    assert batch.vectors.tolist() == [[1, None], [3, 4], [None, 6]]


@pytest.mark.parametrize("items", ["float", "double", "long"])
def test_avro_arrays_of_any_kind_length_and_blocking(server, client, items):
    types = {"v": ["null", {"type": "array", "items": items}], "note": "string"}
    values = [avro(client, {"v": v, "note": "hi"}, **types) for v in ([1, 2], None, [1], [3] * 70)]
    one = values[2][6:-4]  # a block of one number
    values.append(values[2][:6] + one + one + values[2][-4:])
    batch = decode(server, "avro", values, Shape(2, "v"), "input.keep=note")
    assert (batch.vectors.tolist(), batch.sources.tolist()) == ([[1, 2], [1, 1]], [0, 4])
    assert batch.kept(0) == batch.kept(4) == {"note": "hi"}


def test_floats_doubles_and_bad_records_may_share_a_batch(server, client):
    narrow = avro(client, {"v": [1, 2]}, v={"type": "array", "items": "float"})
    wide = avro(client, {"v": [0.1, 4]}, v=FLOATS)
    batch = decode(server, "avro", [narrow, b"bad", wide, narrow], Shape(2, "v"))
    assert batch.vectors.tolist() == [[1, 2], [0.1, 4], [1, 2]]


def test_a_time_out_of_range_costs_a_record_only_if_it_is_used(server, client):
    types = {
        "x": "double",
        "y": "double",
        "at": {"type": "long", "logicalType": "timestamp-micros"},
    }
    records = {
        "avro": [avro(client, {"x": 1, "y": 2, "at": at}, **types) for at in (2**63 - 1, 10**6)],
        "protobuf": [protobuf(client, x=1, y=2, at={"seconds": at}) for at in (2**62, 1)],
    }
    for kind, values in records.items():
        shape = Shape(2, fields=("x", "y"))
        assert decode(server, kind, values, shape, "input.keep=at").vectors.tolist() == [[1, 2]] * 2
        batch = decode(server, kind, values, shape, "input.time=at")
        assert (batch.rejects[0].reason, batch.times.tolist()) == ("bad_time", [1])


def test_a_filter_and_categories_in_records_with_a_schema(server, client):
    rows = [(1, "BUSY"), (2, "IDLE"), (3, "BUSY")]
    types = {"x": "double", "y": "long", "mode": "string"}
    records = {
        "avro": [avro(client, {"x": x, "y": 6, "mode": mode}, **types) for x, mode in rows],
        "protobuf": [protobuf(client, x=x, y=6, mode=mode) for x, mode in rows],
    }
    for kind, values in records.items():
        options = "input.where.x=1,2", "clustering.features.mode=category"
        batch = decode(server, kind, values, Shape(3, fields=("x", "mode", "y")), *options)
        assert (batch.vectors.tolist(), batch.skipped) == ([[1, 0, 6], [2, 0, 6]], 1)
        assert list(batch.categories[1]) == ["BUSY", "IDLE"]


def test_an_embedding_in_avro_bytes_is_found(server, client):
    rows = np.random.default_rng(0).random((20, 32), np.float32)
    values = [avro(client, {"n": 5, "v": bytes(row)}, n="int", v="bytes") for row in rows]
    settings, registry = reading(server, "avro")
    snapshot = run(settings, records_of(values), registry=registry).snapshot
    assert (snapshot.vectors, snapshot.dimensions) == (20, 32)


def test_optional_protobuf_numbers_tell_zero_from_absent(server, client):
    values = [protobuf(client, x=1, y=y, mode="BUSY") for y in (2, 0, None)]
    batch = decode(server, "protobuf", values, Shape(2, fields=("x", "y")), "input.keep=mode")
    assert batch.vectors.tolist() == [[1, 2], [1, 0], [1, None]]
    assert batch.kept(0) == batch.kept(2) == {"mode": "BUSY"}


def test_avro_references_and_logical_types(server, client):
    client.register_schema("point", Schema(json.dumps(avro_record("Point", v=FLOATS)), "AVRO"))
    outer = avro_record(p="Point", at={"type": "long", "logicalType": "timestamp-millis"})
    schema = Schema(json.dumps(outer), "AVRO", [SchemaReference("Point", "point", 1)])
    value = AvroSerializer(client, schema)({"p": {"v": [1, 2]}, "at": NEW_YEAR}, CONTEXT)
    batch = decode(server, "avro", [value], Shape(2, "p.v"), "input.time=at")
    assert (batch.vectors.tolist(), batch.times.tolist()) == ([[1, 2]], [NEW_YEAR.timestamp()])


def test_a_protobuf_zero_is_a_reading_unless_the_field_is_optional(server, client):
    values = [
        protobuf(client, x=0, y=0, z={"value": 0}, at=NEW_YEAR, mode="BUSY", place={"height": 5}),
        protobuf(client, z={"value": 3}),
    ]
    shape = Shape(4, fields=("x", "y", "z", "place.height"))
    batch = decode(server, "protobuf", values, shape, "input.time=at", "input.keep=mode")
    assert batch.vectors.tolist() == [[0, 0, 0, 5], [0, None, 3, None]]
    assert (batch.times[0], batch.kept(0)) == (NEW_YEAR.timestamp(), {"mode": "BUSY"})


def test_a_protobuf_record_may_be_any_message_of_any_version(server, client):
    values = [protobuf(client, "Later.Inner", x=7, added="new"), protobuf(client, x=8)]
    older = proto_class("Reading", READING.partition('message_type { name: "Later"')[0])
    values.append(ProtobufSerializer(older, client)(older(x=9), CONTEXT))
    batch = decode(server, "protobuf", values, Shape(1, fields=("x",)))
    assert batch.vectors.tolist() == [[7], [8], [9]]
    assert values[1][:5] != values[2][:5]


def test_the_subject_picks_among_equal_ids_of_several_contexts(server, client):
    other = avro(client, {"v": [1, 2]}, v=FLOATS)
    assert decode(server, "avro", [other], Shape(2, "v"), "input.topic=mine").sources.size == 1
    server.contexts["mine-value", 1] = {"schema": json.dumps(avro_record(x="int", y="int"))}
    mine = other[:5] + bytes([2, 4])
    batch = decode(server, "avro", [mine], Shape(2, fields=("x", "y")), "input.topic=mine")
    assert batch.vectors.tolist() == [[1, 2]]


def as_text(client, text, **references):
    """The header of records whose schema is registered as that text."""
    for name, used in references.items():
        client.register_schema(name, Schema(f'syntax = "proto3"; {used}', "PROTOBUF"))
    uses = [SchemaReference(f"{name}.proto", name, 1) for name in references]
    schema = Schema(f'syntax = "proto3"; {text}', "PROTOBUF", uses)
    return b"\0" + client.register_schema("features-value", schema).to_bytes(4)


def test_protobuf_is_read_from_text_with_imports_and_built_in_types(server, client):
    text = """
    import "place.proto";
    import "confluent/meta.proto";
    import "google/type/decimal.proto";
    import "google/type/interval.proto";
    import "google/type/phone_number.proto";
    message Reading {
      repeated double values = 1 [(confluent.field_meta) = {doc: "raw"}];
      optional int64 y = 3;
      geo.Place place = 7;
      google.type.Decimal price = 8;
      google.type.Interval during = 9;
      google.type.PhoneNumber phone = 10;
    }
    """
    header = as_text(client, text, place="package geo; message Place { float height = 1; }")
    readings = [proto_class("Reading")(values=[1, 2], y=y, place={"height": 5}) for y in (0, None)]
    values = [header + b"\0" + each.SerializeToString() for each in readings]
    batch = decode(server, "protobuf", values, Shape(2, fields=("y", "place.height")))
    assert batch.vectors.tolist() == [[0, 5], [None, 5]]
    assert decode(server, "protobuf", values, Shape(2, "values")).vectors.tolist() == [[1, 2]] * 2


@pytest.mark.parametrize(
    "field",
    [
        "map<string, int32> m = 1; message Inner { int32 x = 1; }",
        "message Inner { int32 x = 1; } repeated MEntry m = 1; "
        "message MEntry { option map_entry = true; string key = 1; int32 value = 2; }",
    ],
)
def test_a_protobuf_map_as_either_registry_writes_it(server, client, field):
    header = as_text(client, f"message Outer {{ {field} }}")
    outer, inner = header + b"\0\x0a\x05\x0a\x01a\x10\x07", header + b"\4\0\0\x08\x09"
    batch = decode(server, "protobuf", [outer, inner], Shape(2, fields=("m.a", "x")))
    assert batch.vectors.tolist() == [[7, None], [None, 9]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("message A { Absent a = 1; }", "Absent"), ('import "../absent.proto";', "absent.proto")],
)
def test_protobuf_text_that_does_not_compile_is_named(server, client, text, cause):
    batch = decode(server, "protobuf", [as_text(client, text) + b"\0"], Shape(1, "v"))
    assert batch.rejects[0].reason == "unknown_schema"
    assert cause in batch.rejects[0].detail


def test_bad_records_are_dead_letters(server, client):
    good = avro(client, {"v": [1, 2]}, v=FLOATS)
    values = [good, good[:-3], good + b"!", b"[1,2]", b"\0\0\0\1\0abc", protobuf(client, x=1), good]
    batch = decode(server, "avro", values, Shape(2, "v"))
    reasons = [error.reason for error in batch.rejects.values()]
    assert reasons == ["malformed"] * 3 + ["unknown_schema"] * 2
    assert batch.sources.tolist() == [0, 6]


@pytest.mark.parametrize(
    "failure",
    [(503, {}), (401, {"error_code": 40101}), (404, {"error_code": 404}), (200, "a login page")],
)
def test_an_outage_consumes_nothing_and_makes_no_dead_letter(server, client, failure):
    settings, registry = reading(server, "avro")
    old, new = (
        avro(client, {"v": [1, 2]}, v=FLOATS),
        avro(client, {"v": [1], "n": 1}, v=FLOATS, n="int"),
    )
    pipeline = Pipeline(settings, 0, registry=registry)
    pipeline.process(records_of([old]))
    before, batch = pipeline.state(), records_of([old] * 150 + [None, new], 1)
    server.failure = failure
    with pytest.raises(RegistryUnavailableError):
        pipeline.process(batch)
    assert (pipeline.state(), pipeline.failures, pipeline.drain().tombstones) == (before, 0, 0)
    server.failure = None
    pipeline.process(batch)
    assert pipeline.drain().vectors == 151


def test_an_unreachable_registry_is_an_outage_and_shows_no_password():
    url = f"http://me:hunter2@127.0.0.1:{free_port()}"
    registry = open_registry(settings_with("input.format=avro", f"input.registry.url={url}"))
    with pytest.raises(RegistryUnavailableError) as raised:
        registry.schema(1)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("option", ["url=me:hunter2@localhost", "timeout=hunter2", "usr=hunter2"])
def test_a_bad_option_is_named_without_its_value(server, option):
    with pytest.raises(SettingsError, match=option.partition("=")[0]) as raised:
        reading(server, "avro", f"input.registry.{option}")
    assert "hunter2" not in str(raised.value)
