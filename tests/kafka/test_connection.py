import socket

import pytest

from shoal.config import Settings
from shoal.errors import SettingsError
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError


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
