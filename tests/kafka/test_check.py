"""`shoal check` on an open cluster. `test_access.py` has it under ACLs."""

import pytest

from tests.records import blobs, encoded


def test_it_decodes_a_sample_and_changes_nothing(deploy, broker):
    deployment = deploy(2)
    deployment.feed(150)
    output = deployment.command("check")
    assert "partition 1 gives 149 vectors from an array of 4 numbers" in output
    assert "1 wrong_dimensions" in output
    assert f"--topic {deployment.settings.topic('state')} --partitions 2" in output
    assert deployment.settings.topic("state") not in broker.admin.list_topics(timeout=30).topics
    assert deployment.committed() == {}


def test_a_wrong_format_fails(deploy):
    deployment = deploy()
    deployment.send([(None, b"\x00\x01\x02\x03")] * 10)
    assert "10 malformed" in deployment.command("check", exit_code=1)


def test_an_empty_topic_passes_and_says_so(deploy):
    assert "is empty" in deploy().command("check")


def test_a_misspelt_field_fails(deploy):
    deployment = deploy()
    deployment.send([(None, b'{"x": 1, "y": 2, "z": 3}')] * 10)
    output = deployment.command("check", "--set", "input.fields=[x, y, zz]", exit_code=1)
    assert "none has ['zz']" in output


def test_it_says_what_is_left_out_and_skipped(deploy):
    deployment = deploy()
    records = [{"name": "ab"[at % 2], "seq": at, "ab"[at % 2]: at % 7 / 2} for at in range(150)]
    deployment.send([(None, encoded(record)) for record in records])
    assert "input.where.name" in deployment.command("check", exit_code=1)
    output = deployment.command("check", "--set", "input.where.name=b")
    assert "75 vectors from 1 field: b" in output
    assert "seq (a counter)" in output
    assert "input.where skips 75 records" in output
    misspelt = ["--set", "input.where.name=b", "--set", "clustering.features.bb=ignore"]
    assert "no bb in the first records" in deployment.command("check", *misspelt, exit_code=1)


@pytest.mark.parametrize("command", ["check", "run"])
def test_the_wrong_binary_layout_is_refused(deploy, command):
    deployment = deploy()
    deployment.send([(None, bytes(rows)) for rows in blobs(250)[0].reshape(10, -1)])
    options = ["--set", "input.format=float32", "--set", "input.dimensions=2"]
    assert "set input.format=float64" in deployment.command(command, *options, exit_code=1)
    assert deployment.committed() == {}
