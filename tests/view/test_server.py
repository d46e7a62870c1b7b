import json
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import pytest

from shoal.errors import ShoalError
from shoal.view.server import serve_view
from shoal.view.store import SnapshotStore
from tests.view.samples import snapshot


@pytest.fixture
def address():
    store = SnapshotStore()
    store.add(snapshot({}, partition=0, vectors=0))
    store.add(snapshot({1: [0.0]}, partition=1))
    with serve_view(store, "orders", "127.0.0.1", 0) as address:
        yield address


@pytest.mark.parametrize(("query", "shown"), [("", "1"), ("source=0", "0"), ("source=x", "1")])
def test_an_empty_partition_is_shown_only_when_asked_for(address, query, shown):
    with urlopen(f"{address}/state?{query}") as response:
        state = json.load(response)
    assert (state["sources"], list(state["scenes"])) == (["0", "1"], [shown])


@pytest.mark.parametrize("host", ["other-site.example", "127.0.0.1.example", "["])
def test_on_loopback_it_answers_only_to_loopback_names(address, host):
    with urlopen(Request(f"{address}/state", headers={"Host": "localhost:8000"})) as response:
        assert response.status == 200
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(f"{address}/state", headers={"Host": host}))


def test_a_port_in_use_is_named(address):
    port = urlsplit(address).port
    with (
        pytest.raises(ShoalError, match=f"127.0.0.1:{port}: Address already in use.*--port"),
        serve_view(SnapshotStore(), "orders", "127.0.0.1", port),
    ):
        pass
