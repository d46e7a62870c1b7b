"""A checkpoint from a later release asks for an upgrade, and nothing touches it."""

import struct
from zlib import crc32

import pytest
from msgspec.structs import replace

from shoal.kafka import checkpoint
from shoal.pipeline.storage.codec import decode_merge_state, decode_state, encode_state
from tests.broker.topics import producer
from tests.rig.merging import A, B, Merging


def newer_head(saved, decode):
    text = b'{"version":99}'
    return [(b"0:head", b"%08x" % crc32(text) + text)]


def newer_model(saved, decode):
    """Every model begins with six bytes and a version, and ends with a checksum."""
    state = decode(saved.state)
    model = state.model[:6] + struct.pack("<H", 99) + state.model[8:-4]
    state = replace(state, model=model + struct.pack("<I", crc32(model)))
    return checkpoint.Writer(0).rewrite(replace(saved, state=encode_state(state)))


@pytest.mark.parametrize("make_newer", [newer_head, newer_model])
def test_each_command_says_upgrade_and_changes_nothing(deploy, broker, tmp_path, make_newer):
    topic = Merging(deployment := deploy(), tmp_path)
    topic.feed([A, B])
    deployment.run_to_end()
    merge = topic.start()
    topic.view()
    merge.stop()

    def assert_refused(role, decode, *commands):
        name, client = deployment.settings.topic(role), producer(broker)
        stored = {record.key(): record.value() for record in deployment.records(role)}

        def write(records):
            for key, value in records:
                client.produce(name, value, key, 0)
            assert client.flush(30) == 0

        write(make_newer(checkpoint.read(0, stored), decode))
        ends = deployment.ends(name)
        for command in commands:
            output = deployment.command(*command.split(), exit_code=1)
            assert f"{name} partition 0: " in output
            assert "upgrade" in output
            assert "shoal reset" not in output
        assert deployment.ends(name) == ends
        write(stored.items())

    commands = "run", "check", "reset --keep-models --yes", "merge", "check --merge"
    assert_refused("state", decode_state, *commands)
    assert_refused("merged_state", decode_merge_state, "merge", "check --merge")
    assert topic.announced() == [("born", 0), ("born", 1)]
