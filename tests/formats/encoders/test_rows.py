import base64
import json

import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from shoal.errors import InputError
from shoal.formats.decoders import decoder_for
from shoal.formats.encoders import RowEncoder
from shoal.formats.files import FileOptions, open_rows
from shoal.formats.shape import Shape
from shoal.kafka.registry import SchemaRegistry
from tests.formats.schemas import proto_file
from tests.records import settings_with
from tests.schema_registry import StandInRegistry

SCHEMAS = ["avro", "protobuf", "json"]


@pytest.fixture
def registry():
    with StandInRegistry() as running:
        yield running


@pytest.fixture
def round_trip(tmp_path):
    def send_and_read(content, *overrides, shape=None):
        """The values that are sent, and the batch that a worker makes of them."""
        (path := tmp_path / "rows").write_text(content)
        settings = settings_with("input.topic=rows", *overrides)
        client = SchemaRegistry(settings.input) if settings.input.registry else None
        with open_rows(path, FileOptions()) as rows:
            encoder = RowEncoder(rows, settings, client)
            values = [
                value
                for block, batch, _ in encoder.file.batches()
                for _, value in encoder.records(block, batch)
            ]
        decoder = decoder_for(settings.input, client)
        decoder.prepare(values)
        return values, decoder.decode(values, shape or encoder.file.shape)

    return send_and_read


def with_schema(kind, registry):
    return f"input.format={kind}", f"input.registry.url={registry.url}"


@pytest.mark.parametrize("kind", SCHEMAS)
def test_dotted_columns_arrive(round_trip, registry, kind):
    content = "motor,motor.rpm,motor.oil.temp,site.name\nbig,900,1.5,a\nsmall,950,2.5,b\n"
    _, batch = round_trip(content, *with_schema(kind, registry), "input.keep=site.name")
    assert batch.vectors.tolist() == [[900, 1.5], [950, 2.5]]
    assert batch.kept(1) == {"site.name": "b"}


def test_a_column_cannot_be_both_a_number_and_a_record(round_trip, registry):
    content = "motor,motor.rpm\n1.5,900\n2.5,950\n"
    with pytest.raises(InputError, match=r"'motor\.rpm' cannot name a field in avro"):
        round_trip(content, *with_schema("avro", registry))
    _, batch = round_trip(content, *with_schema("json", registry))
    assert batch.vectors.tolist() == [[1.5, 900], [2.5, 950]]


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_new_schema_costs_no_row(round_trip, registry, kind):
    content = "code,gear,x,y\n" + "85123,1,1.5,2.5\n" * 150 + "85123A,R,oops,3.5\n"
    overrides = ["input.keep=code", "input.fields=x,y,gear", "clustering.features.gear=category"]
    _, batch = round_trip(content, *with_schema(kind, registry), *overrides)
    assert batch.vectors[-2:, :2].tolist() == [[1.5, 2.5], [None, 3.5]]
    assert batch.categories[2][-2:].tolist() == ["1", "R"]
    assert [batch.kept(at) for at in (0, 150)] == [{"code": "85123"}, {"code": "85123A"}]


def test_a_new_protobuf_schema_is_proto3_text_that_compiles(round_trip, registry):
    with pytest.raises(InputError, match=r"not valid Protobuf.*oilTemp"):
        round_trip("oil_temp,oilTemp\n1.5,2.5\n", *with_schema("protobuf", registry))
    _, batch = round_trip("x,y\n0,1.5\n,2.5\n", *with_schema("protobuf", registry))
    (schema,) = registry.schemas
    assert schema["schema"].startswith('syntax = "proto3";')
    assert batch.vectors.tolist() == [[0, 1.5], [None, 2.5]]


BAD_CSV = "x,y,z\n1.5,2,3\nabc,defg\nno,no,1\n4.5,5,6\n"


@pytest.mark.parametrize(
    ("content", "overrides", "shape"),
    [
        (BAD_CSV, [], None),
        ("[1.5,2,3]\n{oops\n[1,2]\n[4.5,5,6]\n", [], None),
        (BAD_CSV, ["input.vector=v"], Shape(3, "v")),
        ("x,y,z\n1.5,2,3\ntwelve,bytes\n1,,1\n4.5,5,6\n", ["input.format=float32"], Shape(3)),
    ],
)
def test_bad_rows_become_dead_letters_in_their_place(round_trip, content, overrides, shape):
    _, batch = round_trip(content, *overrides, shape=shape)
    assert (batch.vectors.tolist(), sorted(batch.rejects)) == ([[1.5, 2, 3], [4.5, 5, 6]], [1, 2])


@pytest.mark.parametrize("kind", SCHEMAS)
def test_only_bad_rows_that_fit_the_schema_are_sent(round_trip, registry, kind):
    values, batch = round_trip(BAD_CSV, *with_schema(kind, registry))
    assert [value[0] for value in values] == [0, 0, 0]
    assert {at: error.reason for at, error in batch.rejects.items()} == {1: "missing_fields"}


def test_a_bad_row_is_not_sent_as_zeros(round_trip, registry):
    file = proto_file(
        """name: "row.proto" syntax: "proto3" message_type { name: "Row" """
        + "".join(
            f'field {{ name: "{name}" number: {number} type: TYPE_DOUBLE }}'
            for number, name in enumerate("xyz", 1)
        )
        + "}"
    )
    schema = Schema(base64.b64encode(file.SerializeToString()).decode(), "PROTOBUF")
    SchemaRegistryClient({"url": registry.url}).register_schema("rows-value", schema)
    _, batch = round_trip(BAD_CSV, *with_schema("protobuf", registry))
    assert batch.vectors.tolist() == [[1.5, 2, 3], [4.5, 5, 6]]


def test_a_json_schema_may_have_dots_in_its_names(round_trip, registry):
    schema = Schema(json.dumps({"properties": {"a.x": {"type": "number"}}}), "JSON")
    SchemaRegistryClient({"url": registry.url}).register_schema("rows-value", schema)
    values, _ = round_trip("a.x,b.y\n1.5,2.5\n", *with_schema("json", registry))
    assert json.loads(values[0][5:]) == {"a.x": 1.5, "b": {"y": 2.5}}
