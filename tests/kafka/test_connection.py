import signal
import socket

import pytest
from confluent_kafka import KafkaError

from shoal.config import Settings
from shoal.errors import SettingsError, ShoalError
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError
from shoal.kafka.topics import Topics
from tests.programs import free_port


def connect(servers, **kafka):
    return Connection(Settings(kafka={"bootstrap.servers": servers, **kafka}))


def test_counts_partitions(broker, new_topic):
    assert connect(broker.servers).partition_count(new_topic(3)) == 3


def test_a_missing_topic_is_named_and_not_created(broker):
    with pytest.raises(MissingTopicError, match="topic misspelt does not exist"):
        connect(broker.servers).partition_count("misspelt")
    assert "misspelt" not in broker.admin.list_topics(timeout=10).topics


def test_an_unreachable_broker_is_named_with_the_cause():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        servers = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(UnreachableError, match=f"Kafka at {servers}: .*refused"):
            connect(servers).partition_count("features", timeout=0.5)


def test_an_unknown_client_setting_is_named():
    with pytest.raises(SettingsError, match=r"sesion\.timeout\.ms"):
        connect("", **{"sesion.timeout.ms": 1})


@pytest.mark.parametrize(
    "options",
    [
        {"sasl.oauthbearer.config": "principal=me hunter2"},
        {"sasl.oauthbearer.config": "principal=me lifeSeconds=hunter2"},
        {"sasl.oauthbearer.config": "clientSecret=hunter2 principal=me"},
        {"security.protocol": "hunter2"},
        {"sasl.mechanism": "PLAIN hunter2"},
    ],
)
def test_a_bad_login_setting_is_named_without_its_value(options):
    login = {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "OAUTHBEARER",
        "enable.sasl.oauthbearer.unsecure.jwt": True,
    }
    with pytest.raises(ShoalError, match=next(iter(options))) as raised:
        connect(f"127.0.0.1:{free_port()}", **login | options).partition_count("a", timeout=0.3)
    assert "hunter2" not in str(raised.value)


def test_a_stall_is_not_blamed_on_an_error_from_before_the_last_answer(broker, new_topic):
    topic = new_topic()
    settings = Settings(kafka={"bootstrap.servers": broker.servers})
    connection = Connection(settings)
    connection.partition_count(topic)
    connection._on_admin_error(KafkaError(KafkaError._TRANSPORT, "long ago"))
    Topics(settings, connection).describe(topic)
    broker.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(UnreachableError) as raised:
            connection.partition_count(topic, timeout=0.3)
    finally:
        broker.process.send_signal(signal.SIGCONT)
    assert "long ago" not in str(raised.value)


@pytest.mark.parametrize("key", ["delivery.timeout.ms", "message.timeout.ms", "socket.timeout.ms"])
def test_a_timeout_may_be_longer_than_a_transaction(deploy, key):
    assert "Ready for" in deploy(1, {f"kafka.{key}": 120_000}).command("check")
