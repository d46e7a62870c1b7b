"""The examples, run as their docstrings say, around a real worker."""

import re
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Timer

import pytest

from tests.rig.deployment import Deployment

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def example(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        deadline = Timer(30, process.kill)  # ends any wait for a line
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


@pytest.fixture
def deployment(broker, new_topic, tmp_path):
    with closing(Deployment(broker, tmp_path, new_topic(), {"clustering.horizon": None})) as each:
        yield each


def test_from_producer_to_snapshots_and_alerts(broker, deployment):
    with example("producer.py", broker.servers, deployment.topic) as producer:
        assert producer.wait(60) == 0
    deployment.run_to_end()
    settings = deployment.settings

    with (
        example("snapshot_consumer.py", broker.servers, settings.group) as snapshots,
        example("alert.py", broker.servers, settings.group) as alerts,
    ):
        assert "partition 0 after 3001 vectors\n" in snapshots.stdout
        shares = [next(snapshots.stdout).split()[2] for _ in range(4)]
        assert [int(share.rstrip("%")) for share in shares] == pytest.approx([31, 31, 31, 8], abs=3)

        # The two topics are read in no fixed order, but each one's own order holds.
        new_cluster = failure = None
        while not (new_cluster and failure):
            line = next(alerts.stdout)
            if line.startswith("new cluster"):
                new_cluster = new_cluster or line
            elif line.startswith("outlier b'pump-7' at offset 3000"):
                failure = line
        assert "drill-" in new_cluster  # The kinds that were there from the start are not novel.
        assert re.search(r"; temperature is 240\.0, expected \d", failure)
