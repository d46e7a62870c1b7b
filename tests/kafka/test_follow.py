import time
import uuid
from contextlib import closing

import pytest
from confluent_kafka.admin import (
    AclBinding,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka.activity import ActivityReader
from shoal.kafka.connection import MissingTopicError
from shoal.kafka.follow import Follower, Removed
from shoal.monitoring.activity import Activity
from tests.broker.topics import create_topic, delete_topic, producer, send, wait_until
from tests.view.samples import event, snapshot

FIRST, SECOND = snapshot({1: [0.0]}), snapshot({2: [0.0]}, partition=1)


@pytest.fixture
def name(broker):
    name = f"shoal-{uuid.uuid4().hex[:8]}"
    create_topic(broker, f"{name}.snapshots", 2)
    return name


def follow(broker, name, kafka=None):
    settings = Settings(name=name, kafka=kafka or {"bootstrap.servers": broker.servers})
    return Follower(settings, "snapshots", ["events"])


def backlog(follower):
    updates = []
    wait_until(lambda: updates.extend(follower.poll(0.05)) or follower.caught_up, "the backlog")
    return [each if isinstance(each, Removed) else each.update for each in updates]


def test_it_returns_committed_messages_and_passes_over_the_rest(broker, name, caplog):
    topic = f"{name}.snapshots"
    writer = producer(broker, **{"transactional.id": name})
    writer.init_transactions(30)
    for message, end in [(FIRST, writer.commit_transaction), (SECOND, writer.abort_transaction)]:
        writer.begin_transaction()
        writer.produce(topic, message.to_json(), partition=0)
        writer.flush(30)
        end(30)
    send(broker, topic, [b"{oops", None, b"", b'{"topic":"\xff"}'], partition=1)
    with follow(broker, name) as follower:
        assert backlog(follower) == [FIRST]
    assert caplog.messages == [f"skipping records in {topic} that are not shoal's"]


def test_an_optional_topic_is_not_created_and_is_picked_up_when_it_appears(
    broker, name, monkeypatch
):
    monkeypatch.setattr("shoal.kafka.follow._REFRESH_SECONDS", 0.2)
    with follow(broker, name) as follower:
        assert backlog(follower) == []
        create_topic(broker, f"{name}.events")  # fails if it exists
        send(broker, f"{name}.events", [event("born", 1).to_json()])
        (received,) = wait_until(lambda: follower.poll(0.05), "the event")
        assert received.update == event("born", 1)


def test_a_tombstone_names_the_partition_and_the_group(broker, name):
    writer = producer(broker)
    writer.produce(f"{name}.snapshots", None, "3:a:é".encode())
    writer.flush(30)
    with follow(broker, name) as follower:
        assert backlog(follower) == [Removed(3, "a:é")]


def test_a_topic_that_is_made_anew_is_read_from_its_start(broker, name, monkeypatch):
    monkeypatch.setattr("shoal.kafka.follow._REFRESH_SECONDS", 0.1)
    topic = f"{name}.snapshots"
    send(broker, topic, [FIRST.to_json()])
    with follow(broker, name) as follower:
        assert backlog(follower) == [FIRST]
        origin = follower.origin
        delete_topic(broker, topic)
        wait_until(lambda: follower.poll(0.05) or follower.outage, "the outage")
        assert follower.outage == f"The topic {topic} no longer exists."
        create_topic(broker, topic, 2)
        send(broker, topic, [SECOND.to_json()] * 3)
        follower.caught_up = False
        time.sleep(0.1)  # The next poll then looks at the topics first.
        assert backlog(follower) == [SECOND] * 3
        assert (follower.origin != origin, follower.outage) == (True, None)


def test_a_missing_topic_is_named(broker):
    with pytest.raises(MissingTopicError, match=r"topic misspelt\.snapshots does not exist"):
        follow(broker, "misspelt")


def test_it_needs_only_the_right_to_read_the_topic_and_names_that_when_missing(broker, name):
    def allow(operation):
        rule = ("TOPIC", f"{name}.snapshots", "LITERAL", f"User:{name}", "*", operation, "ALLOW")
        for done in broker.admin.create_acls([AclBinding(*rule)]).values():
            done.result()

    scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096)
    user = UserScramCredentialUpsertion(name, scram, b"test-only")
    broker.admin.alter_user_scram_credentials([user])[name].result()
    kafka = {
        "bootstrap.servers": broker.secure_servers,
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(broker.certificate),
        "sasl.mechanism": "SCRAM-SHA-256",
        "sasl.username": name,
        "sasl.password": "test-only",
    }
    allow("DESCRIBE")
    send(broker, f"{name}.snapshots", [FIRST.to_json()])
    with (
        pytest.raises(ShoalError, match=f"missing ACL: READ on topic {name}.snapshots"),
        follow(broker, name, kafka) as follower,
    ):
        backlog(follower)
    allow("READ")
    with follow(broker, name, kafka) as follower:
        assert backlog(follower) == [FIRST]
    with closing(ActivityReader(Settings(name=name, kafka=kafka))) as reader:
        assert reader.read("features") == Activity()  # A refusal is not taken for a stop.
