"""A stray schema id is a dead letter. A run of them may be a missing permission, and waits."""

import json

import pytest

from shoal.kafka.worker.unknown_schemas import UnknownSchemas
from tests.broker.topics import wait_until
from tests.formats.schemas import avro_record
from tests.schema_registry import StandInRegistry

VALUES = {"k": b"\0\0\0\0\1\2\4", "u": b"\0\0\0\0\2\2\4", "v": b"\0\0\0\0\3", "!": b"!", "_": None}


class KnowsOne:
    def schema(self, schema_id):
        return "a schema" if schema_id == 1 else None


class Record:
    def __init__(self, kind):
        self.value = lambda: VALUES[kind]
        self.offset = self.partition = lambda: 0


@pytest.mark.parametrize(
    ("batches", "taken"),
    [
        (["kuk", "ku", "k", "u"], [3, 2, 1, 1]),
        (["k" + "u" * 9 + "k"], [11]),
        (["kuk" + "uv" * 5 + "k"], [3]),
        (["u", "u", "uu", "uuk"], [1, 0, 0, 3]),
        (["u", "_", "u_u"], [1, 1, 0]),
        (["uu!k"], [4]),
    ],
)
def test_which_records_wait(batches, taken):
    """`k` has a known id, `u` and `v` unknown ones, `!` is malformed and `_` a tombstone."""
    unknown = UnknownSchemas(KnowsOne())
    for batch, count in zip(batches, taken, strict=True):
        records, cause = unknown.take([Record(kind) for kind in batch])
        assert (len(records), bool(cause)) == (count, count < len(batch))


def test_a_missing_permission_pauses_the_partition_and_loses_nothing(deploy):
    with StandInRegistry() as registry:
        for name in ("Old", "New"):
            registry.schemas.append({"schema": json.dumps(avro_record(name, x="int", y="int"))})
        registry.forbidden = {2}
        options = {"input.format": "avro", "input.registry.url": registry.url}
        deployment = deploy(1, options | {"input.fields": "x,y"})
        deployment.send([(None, VALUES[kind]) for kind in "kvkk" + "u" * 200])
        worker = deployment.start()
        worker.wait_for_line("id 2, at offset 4.*may not read.*another registry")
        wait_until(lambda: deployment.committed() == {0: 4})
        assert worker.metric("shoal_paused", reason="registry") == 1

        registry.forbidden = set()
        deployment.catch_up()
        assert worker.metric("shoal_paused") == 0
        worker.stop()
    assert [record.value() for record in deployment.records("dead_letters")] == [VALUES["v"]]
    assert deployment.snapshots()[0].vectors == 203
