"""A call into Kafka's client that never returns holds neither a worker nor the merge."""

import signal
import time

import pytest

from tests.broker.topics import wait_until
from tests.rig.merging import A, B, Merging
from tests.rig.process import Shoal


@pytest.fixture
def impatient(monkeypatch):
    """`impatient(constants)` shortens deadlines in the processes that start from now on."""
    return lambda constants: monkeypatch.setattr(Shoal, "constants", constants)


def test_a_commit_that_hangs_is_done_again_by_a_new_producer(deploy, tmp_path, impatient):
    impatient({"shoal.kafka.transactions.CONNECT_TIMEOUT": 0})
    deployment = deploy()
    merging = Merging(deployment, tmp_path)
    worker = deployment.start_with_trap("offsets sent", None)
    merge = merging.start("commit requested", None)
    merging.feed([A])
    merging.view()
    worker.trap.armed.touch()
    merge.trap.armed.touch()
    merging.feed([B])
    merging.view()
    deployment.assert_as_if_unbroken()
    assert "did not return from send_offsets_to_transaction" in worker.output
    assert "did not return from commit_transaction" in merge.output


def test_any_other_hang_shows_in_lag_and_readiness_and_ends_the_process(deploy, impatient):
    impatient(
        {
            "shoal.monitoring.health._UNREADY_AFTER": 1,
            "shoal.monitoring.worker._LEAST_PATIENCE": -4,  # plus four transaction timeouts
            "shoal.kafka.worker.lag._STALE_AFTER": 0.5,
            "shoal.kafka.worker.lag._ASK_EVERY": 0.1,
        }
    )
    deployment = deploy()
    deployment.feed(200)
    worker = deployment.start_with_trap("head written", None)
    wait_until(lambda: worker.metric("shoal_records_total") == 200)
    worker.trap.armed.touch()
    deployment.feed(1)
    wait_until(lambda: not worker.trap.armed.exists())
    deployment.feed(99)

    wait_until(lambda: worker.metric("shoal_lag_records") == 100, "the lag to grow")
    wait_until(lambda: worker.metric("shoal_lag_seconds") > 1, "the lag to age")
    wait_until(lambda: "stuck" in worker.get("/readyz")[1], "readiness to end")
    assert worker.metric("shoal_ready") == 0
    assert worker.wait() == 1
    assert "Exiting, since the loop has been stuck" in worker.output


def test_a_frozen_process_is_not_taken_for_a_hang(deploy, impatient):
    impatient({"shoal.monitoring.worker._LEAST_PATIENCE": -7, "shoal.cli.service._FROZEN_AFTER": 1})
    deployment = deploy(1, {"kafka.session.timeout.ms": None})
    worker = deployment.start_with_trap("transaction begun", signal.SIGSTOP, armed=True)
    wait_until(lambda: not worker.trap.armed.exists())
    time.sleep(3.5)
    worker.signal(signal.SIGCONT)
    deployment.feed(200)
    deployment.assert_as_if_unbroken()
    assert worker.wait() == 0
