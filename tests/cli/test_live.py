"""`shoal watch` and `shoal view`, as processes on Apache Kafka."""

import json
import subprocess
import sys
import uuid
from contextlib import contextmanager
from urllib.request import urlopen

import pytest

from tests.broker.topics import create_topic, send, wait_until
from tests.view.samples import event, merged, snapshot


@pytest.fixture(scope="module")
def name(broker):
    name = f"shoal-{uuid.uuid4().hex[:8]}"
    published = {
        "snapshots": [
            snapshot({1: [0.0]}, vectors=10),
            snapshot({2: [0.0]}),
            snapshot({3: [0.0]}, partition=1),
        ],
        "events": [event("born", 2)],
        "merged": [merged({4: [0.0]})],
    }
    for topic, messages in published.items():
        create_topic(broker, f"{name}.{topic}")
        send(broker, f"{name}.{topic}", [message.to_json() for message in messages])
    return name


@pytest.fixture
def shoal(broker, name):
    @contextmanager
    def start(*arguments):
        where = ["--brokers", broker.servers, "--name", name]
        command = [sys.executable, "-m", "shoal", *arguments, *where]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.terminate()
        assert process.returncode == 0

    return start


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ([], ["partition=0 cluster=2", "partition=1 cluster=3"]),
        (["--partition", "1"], ["partition=1 cluster=3"]),
        (["--merged"], ["partition=merged cluster=4"]),
    ],
)
def test_watch_once_prints_the_last_snapshots(shoal, options, shown):
    with shoal("watch", "--once", *options) as watch:
        lines = watch.communicate()[0].splitlines()
    assert [" ".join(line.split()[1:3]) for line in lines if " cluster=" in line] == shown


def test_watch_goes_on_with_the_news(shoal, broker, name):
    with shoal("watch", "--partition", "1") as watch:
        assert "clusters=1" in watch.stdout.readline()
        assert "cluster=3" in watch.stdout.readline()
        send(broker, f"{name}.events", [event("split", 5, 3, partition=1).to_json()])
        assert "event=split cluster=5 other=3" in watch.stdout.readline()


def test_view_serves_every_source_on_loopback(shoal):
    with shoal("view", "--port", "0") as view:
        address = view.stdout.readline().split()[-1]
        assert address.startswith("http://127.0.0.1:")

        def caught_up():
            with urlopen(f"{address}/state?source=0") as response:
                state = json.load(response)
            return state["caught_up"] and state

        state = wait_until(caught_up, "the view")
    assert state["sources"] == ["merged", "0", "1"]
    assert state["scene"]["chart"]["clusters"] == {"2": {"0": 0.9}}
    assert state["scene"]["events"][0]["phrase"] == "appeared"
