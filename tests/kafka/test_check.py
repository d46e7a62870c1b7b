"""`shoal check` on an open cluster. `test_access.py` has it under ACLs."""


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
