import pytest

from shoal.config.settings import HttpSettings
from shoal.errors import ShoalError
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.health import Health, serve
from tests.rig.process import fetch


def test_each_path_answers_with_its_reason():
    health = Health(stuck_after=60)
    with serve(HttpSettings(port=0), Metrics().registry, health) as port:
        assert fetch(port, "/healthz") == (200, "ok\n")
        assert fetch(port, "/readyz") == (503, "starting\n")
        health.not_ready = None
        assert fetch(port, "/readyz") == (200, "ok\n")
        assert "shoal_commits_total 0.0" in fetch(port, "/metrics")[1]
        assert fetch(port, "/")[0] == 404


def test_a_port_in_use_is_named_with_the_setting():
    parts = Metrics().registry, Health(stuck_after=60)
    with (
        serve(HttpSettings(port=0), *parts) as port,
        pytest.raises(ShoalError, match=f"127.0.0.1:{port}.*http.port"),
        serve(HttpSettings(port=port), *parts),
    ):
        pass


def test_a_second_worker_on_the_default_port_takes_another():
    parts = Metrics().registry, Health(stuck_after=60)
    with serve(HttpSettings(port=0), *parts) as taken:
        by_default = HttpSettings.model_construct(set(), port=taken)
        with serve(by_default, *parts) as port:
            assert port != taken
            assert fetch(port, "/healthz")[0] == 200


def test_compiling_is_not_being_stuck():
    health = Health(stuck_after=-1)
    with health.without_deadline():
        assert health.not_alive is None
    assert "stuck" in health.not_alive
