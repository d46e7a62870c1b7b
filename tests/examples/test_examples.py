"""The examples, run as their docstrings say, around a real worker."""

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
        shares = [next(snapshots.stdout).split()[2] for _ in range(3)]
        assert all(30 <= int(share.rstrip("%")) <= 37 for share in shares)

        awaited = {"new cluster", "outlier b'pump-7' at offset 3000"}
        while awaited:
            line = next(alerts.stdout)
            awaited = {start for start in awaited if not line.startswith(start)}
