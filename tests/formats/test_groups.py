import json

import numpy as np
import pyarrow as pa
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from pyarrow import csv, parquet

from shoal.errors import SettingsError
from shoal.formats.files import FileOptions, VectorFile, open_rows
from shoal.formats.groups import group_name, plain_names
from shoal.formats.shape import Shape
from tests.kafka.test_registry import avro, decode, protobuf
from tests.records import blobs, encoded, settings_with
from tests.schema_registry import StandInRegistry

ROWS = blobs(200)[0].round(3)
UNITS = np.random.default_rng(0).integers(7, size=200).tolist()


def read(path, group_by):
    with open_rows(path, FileOptions()) as rows:
        file = VectorFile(rows, settings_with(f"input.group_by={group_by}").input.without_keys())
        return file.shape, next(file.batches())[1]


@pytest.mark.parametrize("name", ["press", "key"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl"])
def test_a_column_of_a_file_is_the_group_and_no_feature(tmp_path, kind, name):
    table = pa.table({"x": ROWS[:, 0], name: [*UNITS[:-1], None], "y": ROWS[:, 1]})
    path = tmp_path / "rows"
    if kind == "jsonl":
        path.write_text("\n".join(map(json.dumps, table.to_pylist())))
    else:
        (csv.write_csv if kind == "csv" else parquet.write_table)(table, path)
    shape, batch = read(path, name)
    assert shape.fields == ("x", "y")
    assert batch.groups.tolist() == list(map(str, UNITS[:-1]))
    assert {at: error.reason for at, error in batch.rejects.items()} == {199: "no_group"}


def test_an_item_of_the_array_is_the_group_and_is_ignored(tmp_path):
    np.save(tmp_path / "rows.npy", np.column_stack([UNITS, ROWS]))
    _, batch = read(tmp_path / "rows.npy", 0)
    assert batch.groups.tolist() == list(map(str, UNITS))
    assert not batch.vectors[:, 0].any()


def test_every_format_of_record_gives_the_group():
    with StandInRegistry() as server:
        client, values = SchemaRegistryClient({"url": server.url}), [0.5] * 60
        records = {
            "json": encoded({"values": values, "y": 7}),
            "avro": avro(
                client,
                {"values": values, "y": 7},
                values={"type": "array", "items": "double"},
                y="int",
            ),
            "protobuf": protobuf(client, values=values, y=7),
        }
        for kind, value in records.items():
            batch = decode(server, kind, [value], Shape(60, "values"), "input.group_by=y")
            assert batch.groups.tolist() == ["7"]


@pytest.mark.parametrize("values", [["a", " b", "1.0"], [1, -2], [b"a", "é".encode()]])
def test_the_quick_way_names_groups_as_the_slow_one_does(values):
    assert list(plain_names(values)) == list(map(group_name, values))


@pytest.mark.parametrize("values", [[b"\xff"], [b"\x00\x07"], [True], ["a", ""], ["a" * 201]])
def test_the_quick_way_leaves_unusual_names_alone(values):
    assert plain_names(values) is None


@pytest.mark.parametrize("other", ["input.fields=unit,x", "input.format=float32"])
def test_a_group_that_cannot_be_read_apart_from_the_vector_is_refused(other):
    with pytest.raises(SettingsError, match=r"input\.group_by"):
        settings_with("input.group_by=unit", other)
