from shoal.monitoring.activity import Activity
from shoal.view.status import Pulse


def state_after(*committed):
    """The snapshot is from the start, and Kafka is asked every 20 seconds."""
    pulse = Pulse()
    for turn, offset in enumerate(committed):
        pulse.note(Activity(True, None, {0: offset}, {0: 900}), 20 * turn)
    return pulse.status({0: 100}, 0, 20 * len(committed)).text.split(",")[0]


def test_a_worker_that_commits_nothing_while_records_wait_is_stuck():
    assert state_after(100) == "records wait"
    assert state_after(100, 100) == "worker stuck"
    assert state_after(100, 100, 200) == "worker learning"


def test_a_long_interval_is_not_taken_for_silence():
    assert Pulse(interval=60).status({0: 100}, 0, 100).kind == "live"
