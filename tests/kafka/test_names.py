"""A `--name` that something else uses is refused, and that other thing notices nothing."""

from contextlib import closing

import pytest
from confluent_kafka import Consumer

from tests.broker.topics import partition_count, wait_until


def refusals(deployment):
    commands = ["check"], ["run"], ["reset", "--yes"]
    return [deployment.command(*command, exit_code=1) for command in commands]


def test_the_name_of_a_deployment_on_another_input(deploy, broker):
    first = deploy()
    first.feed(200)
    worker = first.start()
    first.catch_up()
    second = deploy(3, {"name": first.settings.group})
    outputs = refusals(second)
    assert worker.metric("shoal_rebalances_total") == 1
    worker.stop()
    outputs += refusals(second)

    for output in outputs:
        assert f"is in use for the input {first.topic}" in output
        assert "shoal reset" not in output
    assert partition_count(broker, first.settings.topic("state")) == 1
    first.assert_as_if_unbroken()


@pytest.mark.parametrize("reads_the_same_topic", [False, True])
def test_the_group_of_another_program(deploy, broker, new_topic, reads_the_same_topic):
    deployment = deploy()
    topic = deployment.topic if reads_the_same_topic else new_topic()
    config = {"bootstrap.servers": broker.servers, "group.id": deployment.settings.group}
    with closing(Consumer(config)) as theirs:
        theirs.subscribe([topic])
        wait_until(lambda: theirs.poll(0.05) or theirs.assignment(), "the other program")
        assert all("pick another --name" in output for output in refusals(deployment))
    assert deployment.settings.topic("state") not in broker.admin.list_topics(timeout=30).topics
