"""Whatever dies or freezes, consumers see what one unbroken worker would have written."""

import signal
import time

import pytest

from tests.broker.topics import wait_until
from tests.rig.traps import COMMIT_STEPS, RESTORE_STEPS


def trigger_trap(deployment, worker):
    """Feed a worker until it reaches the step of its trap."""
    worker.trap.armed.touch()
    deployment.feed(1500)
    wait_until(lambda: not worker.trap.armed.exists(), worker.trap.step)


@pytest.mark.parametrize("step", COMMIT_STEPS)
def test_sigkill_during_a_commit(deploy, step):
    deployment = deploy(2)
    deployment.feed(1000)
    victim = deployment.start_with_trap(step)
    deployment.catch_up()
    trigger_trap(deployment, victim)
    assert victim.wait() == -signal.SIGKILL

    deployment.start()
    deployment.feed(500)
    deployment.assert_as_if_unbroken()


@pytest.mark.parametrize(
    ("step", "records"),
    [
        ("chunk written", 5),
        ("head written", 5),
        ("commit requested", 5),
        ("commit done", 5),
        ("chunk deleted", 20_000),  # A whole state is replacing the journal.
        ("state half read", 0),
    ],
)
def test_sigkill_while_a_journal_is_in_use(deploy, step, records):
    deployment = deploy()
    victim = deployment.start_with_trap(step)
    for count in [max(records, 3000)] + [5] * 8:  # Only a state as large leaves chunks to delete.
        deployment.feed(count)
        deployment.catch_up()
    assert len(deployment.checkpoint().journal) >= 8
    if not records:
        victim.stop()
        victim = deployment.start_with_trap(step, armed=True)
    victim.trap.armed.touch()
    deployment.feed(records)
    assert victim.wait() == -signal.SIGKILL

    deployment.start()
    deployment.catch_up()
    deployment.feed(5)
    deployment.assert_as_if_unbroken()
    assert deployment.checkpoint().journal


@pytest.mark.parametrize("step", RESTORE_STEPS)
def test_sigkill_during_a_restore(deploy, step):
    deployment = deploy(2)
    deployment.feed(1000)
    deployment.run_to_end()
    deployment.feed(1000)
    assert deployment.start_with_trap(step, armed=True).wait() == -signal.SIGKILL

    deployment.start()
    deployment.assert_as_if_unbroken()


@pytest.mark.parametrize(
    ("step", "transaction_timeout"),
    [
        ("checkpoint about to be written", 120_000),  # only the group's generation can stop it
        ("offsets sent", 2500),  # the group has agreed, so the successor must wait for the timeout
    ],
)
def test_a_worker_frozen_past_its_session_commits_nothing(deploy, step, transaction_timeout):
    deployment = deploy(2, {"kafka.transaction.timeout.ms": transaction_timeout})
    deployment.feed(1000)
    frozen = deployment.start_with_trap(step, signal.SIGSTOP)
    deployment.catch_up()
    trigger_trap(deployment, frozen)

    deployment.start()
    deployment.feed(500)
    deployment.catch_up()
    frozen.signal(signal.SIGCONT)
    wait_until(lambda: frozen.metric("shoal_rebalances_total", kind="assigned") > 1, "a rejoin")
    deployment.feed(500)
    deployment.assert_as_if_unbroken()
    assert "Going back to the last commit" in frozen.output


def test_a_worker_frozen_in_a_restore_does_not_mistake_its_successor_for_an_operator(deploy):
    deployment = deploy()
    deployment.feed(1000)
    deployment.run_to_end()
    frozen = deployment.start_with_trap("offsets read", signal.SIGSTOP, armed=True)
    wait_until(lambda: not frozen.trap.armed.exists())

    deployment.start()
    deployment.feed(500)
    deployment.catch_up()
    frozen.signal(signal.SIGCONT)
    frozen.wait_for_line("another worker has taken over")
    deployment.assert_as_if_unbroken()


def test_a_broker_restart_under_load(deploy, broker):
    deployment = deploy(2)
    deployment.feed(1000)
    worker = deployment.start()
    deployment.catch_up()
    deployment.feed(20_000)
    broker.stop()
    broker.start()

    deployment.feed(500)
    deployment.assert_as_if_unbroken()
    assert worker.wait() == 0


def test_an_outage_longer_than_the_transaction_timeout(deploy, broker):
    deployment, other = deploy(2), deploy()
    deployment.feed(1000)
    worker, leaver = deployment.start_with_trap("head written", signal.SIGSTOP), other.start()
    deployment.catch_up()
    other.catch_up()
    counted_before = deployment.stream.vectors  # The counters start again with a lost partition.
    trigger_trap(deployment, worker)
    broker.kill()
    try:
        began = time.monotonic()
        worker.signal(signal.SIGCONT)
        leaver.signal(signal.SIGTERM)
        leaver.wait(10)
        wait_until(lambda: not worker.is_ready(), "the worker to notice")
        assert time.monotonic() - began > 4
        assert worker.get("/healthz")[0] == 200
    finally:
        broker.start()

    wait_until(worker.is_ready, "the worker to recover")
    deployment.feed(500)
    deployment.catch_up()
    assert worker.metric("shoal_aborts_total") >= 1
    assert worker.metric("shoal_vectors_total") == deployment.stream.vectors - counted_before
    deployment.assert_as_if_unbroken()
