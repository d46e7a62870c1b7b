"""Replication 3, with two in sync. `make chaos` does the same for far longer."""

from contextlib import closing

from tests.broker import Cluster
from tests.broker.topics import create_topic
from tests.rig.deployment import Deployment
from tests.rig.merging import Merging


def test_workers_and_the_merge_outlive_the_coordinator(java, tmp_path):
    with Cluster(tmp_path) as cluster:
        create_topic(cluster, "features", 6)
        with closing(Deployment(cluster, tmp_path, "features")) as deployment:
            merging = Merging(deployment, tmp_path)
            processes = [deployment.start(), deployment.start(), merging.start()]
            deployment.feed(300)
            merging.view()
            cluster.wait_until_in_sync()

            deployment.stop_under_load(cluster.coordinator(deployment.settings.group))
            merging.view()
            deployment.assert_as_if_unbroken()
            assert [each.wait() for each in processes] == [0, 0, 0]
