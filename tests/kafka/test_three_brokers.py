"""Replication 3, with two in sync. `make chaos` does the same for far longer."""

from contextlib import closing

import pytest

from shoal.config import Settings
from shoal.kafka.connection import Connection
from shoal.kafka.reader import list_offsets
from tests.broker import Cluster
from tests.broker.topics import create_topic, send
from tests.rig.deployment import Deployment, with_retries
from tests.rig.merging import Merging


@pytest.fixture(scope="module")
def cluster(java, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def whole(cluster):
    """The cluster, with any broker that an earlier test stopped running again."""
    for broker in cluster.brokers:
        if broker.process.poll() is not None:
            broker.start()
    cluster.wait_until_in_sync()
    return cluster


def test_workers_and_the_merge_outlive_the_coordinator(whole, tmp_path):
    create_topic(whole, "features", 6)
    with closing(Deployment(whole, tmp_path, "features")) as deployment:
        merging = Merging(deployment, tmp_path)
        processes = [deployment.start(), deployment.start(), merging.start()]
        deployment.feed(300)
        merging.view()
        whole.wait_until_in_sync()

        deployment.stop_under_load(whole.coordinator(deployment.settings.group))
        merging.view()
        deployment.assert_as_if_unbroken()
        assert [each.wait() for each in processes] == [0, 0, 0]


def test_a_partition_whose_leader_has_just_died_is_not_taken_for_empty(whole):
    """A worker would find its checkpoint missing, and advise a reset."""
    create_topic(whole, "filled", 3)
    for partition in range(3):
        send(whole, "filled", [b"a"], partition)
    connection = Connection(Settings(kafka={"bootstrap.servers": whole.servers}))
    assert list_offsets(connection, "filled", range(3)) == {0: 1, 1: 1, 2: 1}
    whole.brokers[0].kill()
    assert with_retries(lambda: list_offsets(connection, "filled", range(3))) == {0: 1, 1: 1, 2: 1}
