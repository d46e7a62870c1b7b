import json
from collections import Counter

import numpy as np
import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from shoal.formats.decoders import decoder_for
from shoal.formats.shape import Shape
from shoal.kafka.registry import open_registry
from tests.broker.topics import read
from tests.command import shoal
from tests.formats.schemas import avro_record
from tests.records import settings_with
from tests.schema_registry import StandInRegistry

CSV = "site;x;y\n007;1,5;2\nBern;3\nBern;-4;0\n"
VECTORS = [[1.5, 2], [-4, 0]]


@pytest.fixture
def produce(broker, new_topic, tmp_path):
    def send(content, *arguments, partitions=1):
        file, topic = tmp_path / "rows.npy", new_topic(partitions)
        np.save(file, content) if isinstance(content, np.ndarray) else file.write_text(content)
        finished = shoal("produce", file, "--brokers", broker.servers, "--input", topic, *arguments)
        assert finished.code == 0, finished.err
        return read(broker, topic), finished.err

    return send


@pytest.fixture
def registry():
    with StandInRegistry() as running:
        yield running


def test_rows_keep_all_their_columns_and_bad_ones_are_sent_too(produce):
    records, said = produce(CSV, "--key", "site")
    assert [(record.key(), record.value()) for record in records] == [
        (b"007", b'{"site":"007","x":1.5,"y":2}'),
        (None, b"Bern;3"),
        (b"Bern", b'{"site":"Bern","x":-4,"y":0}'),
    ]
    assert "sent line 3 to become a dead letter: 3 cells expected, 2 found" in said
    assert "sent 3 records" in said


def test_rows_without_a_key_are_dealt_evenly(produce):
    records, _ = produce(np.ones((300, 2)), partitions=3)
    assert Counter(record.partition() for record in records) == {0: 100, 1: 100, 2: 100}
    assert json.loads(records[0].value()) == [1, 1]


@pytest.mark.parametrize(
    ("override", "first"),
    [("input.vector=a.v", {"a": {"v": [1.5, 2]}}), ("input.fields=p,q", {"p": 1.5, "q": 2})],
)
def test_unnamed_numbers_get_the_configured_names(produce, override, first):
    records, _ = produce(np.array(VECTORS), "--set", override)
    assert json.loads(records[0].value()) == first


def test_packed_records(produce):
    rows = np.arange(10.0).reshape(5, 2)
    options = ["--set=input.format=float32", "--set=input.dimensions=2", "--pack=3"]
    records, _ = produce(rows, *options)
    expected = [part.astype("<f4").tobytes() for part in (rows[:3], rows[3:])]
    assert [record.value() for record in records] == expected


@pytest.mark.parametrize("kind", ["avro", "protobuf", "json"])
@pytest.mark.parametrize(
    ("content", "shape"),
    [(CSV, Shape(2, fields=("x", "y"))), (np.array(VECTORS), Shape(2, "vector"))],
    ids=["fields", "array"],
)
def test_a_new_schema_is_registered_and_read_back(produce, registry, kind, content, shape):
    overrides = [f"input.format={kind}", f"input.registry.url={registry.url}"]
    records, _ = produce(content, *(f"--set={override}" for override in overrides))
    values, settings = [record.value() for record in records], settings_with(*overrides)
    decoder = decoder_for(settings.input, open_registry(settings))
    decoder.prepare(values)
    assert decoder.decode(values, shape).vectors.tolist() == VECTORS
    assert values[0].startswith(b"\0\0\0\0\1")


def test_the_topics_own_schema_is_used(broker, new_topic, registry, tmp_path):
    topic, client = new_topic(), SchemaRegistryClient({"url": registry.url})
    schema = json.dumps(avro_record(site="string", x="int", y="double"))
    client.register_schema(f"{topic}-value", Schema(schema, "AVRO"))
    (tmp_path / "rows.csv").write_text("site,x,y\na,1,2.5\n,3,4.5\n")
    finished = shoal(
        *("produce", tmp_path / "rows.csv", "--brokers", broker.servers, "--input", topic),
        *("--set=input.format=avro", f"--set=input.registry.url={registry.url}"),
    )
    (record,) = read(broker, topic)
    document = AvroDeserializer(client)(
        record.value(), SerializationContext(topic, MessageField.VALUE)
    )
    assert document == {"site": "a", "x": 1, "y": 2.5}
    assert "skipped line 3: does not fit" in finished.err


def test_a_missing_topic_is_named_or_created(broker, tmp_path):
    (tmp_path / "rows.csv").write_text(CSV)
    command = ["produce", tmp_path / "rows.csv", "--brokers", broker.servers, "--input", "produced"]
    finished = shoal(*command)
    assert finished.code == 1
    assert "topic produced does not exist" in finished.err
    assert shoal(*command, "--create", 2).code == 0
    assert sorted(record.partition() for record in read(broker, "produced")) == [0, 0, 1]


def test_records_that_the_broker_refuses_are_an_error(broker, new_topic, tmp_path):
    topic = new_topic(1, {"cleanup.policy": "compact"})  # which refuses records without a key
    (tmp_path / "rows.csv").write_text(CSV)
    finished = shoal(
        "produce", tmp_path / "rows.csv", "--brokers", broker.servers, "--input", topic
    )
    assert finished.code == 1
    assert "0 records were acknowledged" in finished.err


def test_records_are_keyed_by_their_group(produce):
    records, _ = produce("site,x\n007,1\nBern,2\n", "--set", "input.group_by=site")
    assert [record.key() for record in records] == [b"007", b"Bern"]
