"""`shoal demo` as a whole is in tests/test_packaging.py."""

import time
from collections import Counter
from urllib.parse import urlsplit

import pytest

from shoal.cli.demo import runner
from shoal.errors import ShoalError
from shoal.view.server import serve_view
from shoal.view.store import SnapshotStore
from tests.broker.topics import read


@pytest.mark.parametrize(("seconds", "says_so"), [(0, False), (1, True)])
def test_it_says_that_it_is_compiling_only_when_that_takes_a_while(
    monkeypatch, capsys, seconds, says_so
):
    monkeypatch.setattr(runner, "_LOADING_SECONDS", 0.5)
    monkeypatch.setattr(runner, "warm_up", lambda: time.sleep(seconds))
    monkeypatch.setattr(runner.merging, "warm_up", lambda: None)
    runner._compile()
    assert ("Compiling" in capsys.readouterr().err) == says_so


def test_an_error_in_the_worker_ends_the_demo(monkeypatch):
    def fail(_):
        raise ShoalError("the worker's own words")

    monkeypatch.setattr(runner.Worker, "run", fail)
    with pytest.raises(ShoalError, match="the worker's own words"):
        runner.run_demo(seconds=None)


def test_the_stream_alone_goes_to_a_new_topic_of_a_real_broker(broker):
    runner.send_only(broker.servers, seconds=1)
    partitions = Counter(record.partition() for record in read(broker, runner.TOPIC))
    assert partitions == dict.fromkeys(range(4), 625)


def test_the_view_has_the_usual_port_while_that_is_free(monkeypatch):
    with serve_view(SnapshotStore(), "another", "127.0.0.1", 0) as taken:
        monkeypatch.setattr(runner, "_PORT", urlsplit(taken).port)
        with runner._serving(SnapshotStore()) as address:
            assert address != taken
    with runner._serving(SnapshotStore()) as address:
        assert address == taken
