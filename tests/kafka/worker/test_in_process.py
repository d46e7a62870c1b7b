"""`Worker` inside another program, where a test can reach into it."""

import threading

from shoal.errors import RegistryUnavailableError
from shoal.monitoring.health import serve
from shoal.pipeline import Pipeline
from tests.broker.topics import wait_until
from tests.rig.in_process import running
from tests.rig.process import fetch


def test_idle_is_healthy_and_stuck_is_not(deploy, monkeypatch):
    deployment, unstuck, process = deploy(), threading.Event(), Pipeline.process
    monkeypatch.setattr(Pipeline, "process", lambda *args: unstuck.wait(60) and process(*args))
    with (
        running(deployment.settings) as worker,
        serve(deployment.settings.http, worker.metrics.registry, worker.health) as port,
    ):
        worker.health.stuck_after = 1.5
        unstuck.wait(2)
        assert fetch(port, "/healthz")[0] == 200
        deployment.feed(10)
        wait_until(lambda: fetch(port, "/healthz")[0] == 503, "/healthz to fail")
        unstuck.set()
        wait_until(lambda: fetch(port, "/healthz")[0] == 200, "/healthz to recover")


def test_a_registry_outage_pauses_one_partition_and_loses_nothing(deploy, monkeypatch):
    deployment = deploy(2, {"output.interval": "50ms"})  # Retries come faster than fetches.
    outage, process = threading.Event(), Pipeline.process

    def flaky(pipeline, records):
        if outage.is_set() and pipeline.partition == 1:
            raise RegistryUnavailableError("the registry is down")
        process(pipeline, records)

    def paused():
        labels = {"partition": "1", "reason": "registry"}
        return worker.metrics.registry.get_sample_value("shoal_paused", labels)

    monkeypatch.setattr(Pipeline, "process", flaky)
    deployment.feed(500)
    with running(deployment.settings) as worker:
        wait_until(lambda: deployment.committed() == {0: 500, 1: 500})
        outage.set()
        for sent in (1000, 1500):
            deployment.feed(500)
            wait_until(lambda sent=sent: deployment.committed() == {0: sent, 1: 500} and paused())
        outage.clear()
        wait_until(lambda: deployment.committed() == {0: 1500, 1: 1500} and not paused())
    deployment.assert_as_if_unbroken()
