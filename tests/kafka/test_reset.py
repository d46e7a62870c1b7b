from datetime import UTC, datetime

import pytest

from tests.broker.topics import delete_topic, producer, wait_until


def alive(events, partition):
    ids = set()
    for event in events:
        if event.partition == partition:
            (ids.remove if event.type in ("merged", "expired") else ids.add)(event.id)
    return ids


def ids(snapshot):
    return {cluster.id for cluster in snapshot.clusters}


@pytest.fixture
def learned(deploy):
    deployment = deploy(2)
    deployment.feed(2000)
    deployment.run_to_end()
    return deployment


def test_without_yes_it_shows_the_plan_and_changes_nothing(learned):
    before = learned.ends(learned.settings.topic("snapshots"))
    output = learned.command("reset", exit_code=1)
    assert "partition 1: offset 2000 -> 0" in output
    assert "--yes" in output
    assert learned.committed() == {0: 2000, 1: 2000}
    assert learned.ends(learned.settings.topic("snapshots")) == before


def test_it_refuses_while_a_worker_runs(learned):
    wait_until(learned.start().is_ready)
    assert "stop them first" in learned.command("reset", "--yes", exit_code=1)
    assert learned.committed() == {0: 2000, 1: 2000}


@pytest.mark.parametrize("state_is_lost", [False, True])
def test_old_clusters_expire_and_no_id_is_used_again(learned, broker, state_is_lost):
    used = {event.id for event in learned.events() if event.partition == 0}
    assert alive(learned.events(), 0) == ids(learned.snapshots()[0]) != set()
    if state_is_lost:
        delete_topic(broker, learned.settings.topic("state"))
    for _ in range(2):
        learned.command("reset", "--yes")
    assert learned.committed() == {0: 0, 1: 0}
    assert alive(learned.events(), 0) == ids(learned.snapshots()[0]) == set()

    learned.run_to_end()
    snapshot = learned.snapshots()[0]
    assert snapshot.vectors == learned.stream.vectors / 2
    assert alive(learned.events(), 0) == ids(snapshot)
    assert min(ids(snapshot)) > max(used)


def test_one_model_moves_to_an_offset_and_keeps_its_clusters(learned):
    before, events = learned.snapshots(), learned.events()
    output = learned.command("reset", "--keep-models", "--to=1900", "--partition=1", "--yes")
    assert "100 offsets a second time" in output
    assert learned.committed() == {0: 2000, 1: 1900}
    moved = learned.snapshots()[1]
    assert (moved.next_offset, moved.clusters) == (1900, before[1].clusters)
    assert learned.events() == events
    learned.run_to_end()
    assert learned.snapshots()[1].vectors > before[1].vectors + 90


def test_a_kept_model_includes_its_journal(learned):
    learned.feed(10)
    learned.run_to_end()
    before = learned.snapshots()[0]
    assert learned.checkpoint().journal
    learned.feed(50)
    learned.command("reset", "--keep-models", "--to=latest", "--yes")
    assert (learned.snapshots()[0].next_offset, learned.snapshots()[0].clusters) == (
        2060,
        before.clusters,
    )
    learned.feed(1)
    learned.run_to_end()
    assert learned.snapshots()[0].vectors == before.vectors + 1


def test_a_first_run_can_start_at_a_time(deploy, broker):
    deployment = deploy(2)
    client, hour = producer(broker), 3600_000
    now = round(datetime.now(UTC).timestamp() * 1000)
    for age in (5, 3, 1):
        client.produce(deployment.topic, b"[1,2]", partition=0, timestamp=now - age * hour)
    client.flush()
    deployment.command("reset", "--to", "2h", "--yes")
    assert deployment.committed() == {0: 2, 1: 0}
    moment = datetime.fromtimestamp((now - 4 * hour) / 1000, UTC)
    deployment.command("reset", "--to", f"{moment:%Y-%m-%dT%H:%M}", "--yes")
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors == 2


@pytest.mark.parametrize("option", ["--to=soon", "--to=5", "--partition=1"])
def test_an_impossible_option_exits_2(deploy, option):
    assert option.partition("=")[0] in deploy().command("reset", option, "--yes", exit_code=2)
