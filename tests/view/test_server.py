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


def state_at(address, query):
    with urlopen(f"{address}/state?{query}") as response:
        return json.load(response)


@pytest.mark.parametrize(
    ("query", "offered", "shown"), [("", ["1"], "1"), ("source=0", ["0", "1"], "0")]
)
def test_an_empty_partition_is_offered_only_when_asked_for(address, query, offered, shown):
    state = state_at(address, query)
    assert (state["sources"], state["source"]) == (offered, shown)


def test_a_scene_is_not_sent_to_a_page_that_has_it(address):
    first = state_at(address, "source=1")
    again = state_at(address, f"source=1&version={first['version']}")
    assert first["scene"]["cluster_count"] == 1
    assert (again["scene"], again["version"]) == (None, first["version"])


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
