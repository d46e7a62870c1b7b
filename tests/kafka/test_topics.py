"""Creating topics, on a cluster that limits their settings or is slow to show them."""

import uuid
from concurrent.futures import Future

import pytest
from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource

from shoal.kafka.connection import Connection
from shoal.kafka.topic_limits import cautious
from shoal.kafka.topics import LARGEST_MESSAGE, Topics, specs
from tests.rig.administrator import create_topics


def hosted(deploy, prefix="hosted"):
    """`tests/broker/plugins/TopicLimits.java` has the limits for these names."""
    return deploy(2, {"name": f"{prefix}-{uuid.uuid4().hex[:8]}"})


def own_settings(deployment, role):
    resource = ConfigResource("topic", deployment.settings.topic(role))
    entries = deployment.broker.admin.describe_configs([resource])[resource].result()
    return {key: entry.value for key, entry in entries.items() if entry.source == 1}


@pytest.mark.parametrize("by_hand", [False, True])
def test_settings_come_as_near_as_the_policy_allows(deploy, by_hand):
    deployment = hosted(deploy)
    output = deployment.command("check")
    if by_hand:
        create_topics(deployment.broker, output)
    else:
        output = deployment.run_to_end().output
    assert "max.message.bytes=8388608 in place of 33554432" in output
    compacted = {"cleanup.policy": "compact", "segment.ms": "14400000"}
    assert own_settings(deployment, "state") == compacted | {"segment.bytes": "52428800"}
    large = {"max.message.bytes": "8388608", "segment.bytes": "67108864"}
    assert own_settings(deployment, "snapshots") == compacted | large
    assert own_settings(deployment, "events")["retention.ms"] == "-1"
    assert "--create" not in deployment.command("check")


def test_limits_that_the_cluster_does_not_name_are_found_within_a_factor_of_two(deploy):
    deployment = hosted(deploy, "hosted-terse")
    assert "retention.bytes=its default in place of -1" in deployment.run_to_end().output
    assert own_settings(deployment, "snapshots")["max.message.bytes"] == "8388608"
    assert own_settings(deployment, "state")["segment.bytes"] == "67108864"
    assert 45 < int(own_settings(deployment, "events")["retention.ms"]) / 86_400_000 <= 90


def test_the_commands_suit_the_policy_when_it_cannot_be_asked(deploy):
    deployment = hosted(deploy)
    create_topics(deployment.broker, deployment.command("check", "--input=absent", exit_code=1))
    assert own_settings(deployment, "snapshots")["max.message.bytes"] == "8388608"


def test_msk_serverless_is_asked_for_no_segment_settings():
    wanted = {"cleanup.policy": "compact", "segment.ms": "1", "max.message.bytes": "33554432"}
    asked = cautious(wanted, "boot-abc123.c1.kafka-serverless.eu-west-1.amazonaws.com:9098")
    assert asked == {"cleanup.policy": "compact", "max.message.bytes": "8388608"}


class LaggingAdmin:
    """Its first answers to each question come from a broker that has not heard of the topic."""

    def __init__(self, admin):
        self._admin = admin
        self.misses = {"describe_configs": 2, "describe_topics": 2}

    def __getattr__(self, name):
        ask = getattr(self._admin, name)
        if not self.misses.get(name):
            return ask
        self.misses[name] -= 1
        unknown = Future()
        unknown.set_exception(KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART)))
        return lambda *arguments, **options: dict.fromkeys(ask(*arguments, **options), unknown)


def test_a_new_topic_is_awaited_on_every_broker(deploy):
    settings = deploy().settings
    connection = Connection(settings)
    connection.admin = LaggingAdmin(connection.admin)
    topics, name = Topics(settings, connection), settings.topic("snapshots")
    topics.prepare(specs(settings, ["snapshots"], 1))
    assert topics.limits == {name: LARGEST_MESSAGE}
    assert topics.await_visible(name)[name].partitions == 1
    assert not any(connection.admin.misses.values())
