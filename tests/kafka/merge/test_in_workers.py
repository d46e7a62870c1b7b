"""`output.merged`: workers that run the merge among themselves, on Apache Kafka."""

import pytest

from shoal.formats.messages import Assignment, Merged
from tests.broker.topics import wait_until
from tests.rig.merging import A, B, C, D, Merging, ids_by_place


@pytest.fixture
def topic(deploy, tmp_path):
    topic = Merging(deploy(2, {"clustering.horizon": 2000, "output.merged": True}), tmp_path)
    topic.feed([A, B, C])
    return topic


def leads(process):
    return process.running and bool(process.samples("shoal_clusters", partition="merged"))


def last_assignments(deployment):
    deployment.catch_up()
    deployment.settle(["assignments"])
    assignments = [Assignment.from_json(each.value()) for each in deployment.records("assignments")]
    return {each.partition: each for each in sorted(assignments, key=lambda each: each.offset)}


def await_id(topic, place):
    """Send records at that place until every partition gives them the id in the latest view."""

    def has_it():
        topic.feed([place], 1)
        ids = {each.merged_cluster for each in last_assignments(topic.deployment).values()}
        return ids == {wanted}

    wanted = ids_by_place(topic.view())[tuple(place)]
    wait_until(has_it, f"the merged id of {place}")


def assert_ids_are_those_of_their_views(topic):
    """Each id is that of the cluster at the record's place, in the very view that it names."""
    deployment = topic.deployment
    deployment.settle(["merged"])
    views = {each.offset(): Merged.from_json(each.value()) for each in deployment.records("merged")}
    for record in deployment.records("assignments"):
        assignment = Assignment.from_json(record.value())
        if assignment.merged_cluster is not None:
            place = topic.places[assignment.partition][assignment.offset]
            assert ids_by_place(views[assignment.merged_view])[place] == assignment.merged_cluster


def test_another_worker_leads_when_the_leader_is_killed_within_a_commit(topic):
    deployment = topic.deployment
    workers = [deployment.start_with_trap("merged written") for _ in range(2)]
    wait_until(lambda: [each.metric("shoal_merge_ready") for each in workers] == [2, 2])
    await_id(topic, A)
    (leader,) = wait_until(lambda: list(filter(leads, workers)), "a leader")
    before = ids_by_place(topic.view())

    leader.trap.armed.touch()
    topic.feed([A, B, C, D])
    wait_until(lambda: not leader.trap.armed.exists(), "the trap")
    await_id(topic, D)
    topic.feed([A, B, C, D])
    assert ids_by_place(topic.view()) == before | {(10, 10): 3}
    deployment.assert_as_if_unbroken()
    assert topic.announced() == [("born", id) for id in range(4)]
    assert_ids_are_those_of_their_views(topic)


def test_a_merge_that_hangs_holds_up_neither_the_records_nor_the_stop(topic):
    deployment = topic.deployment
    worker = deployment.start_with_trap("merged written", None)
    await_id(topic, A)
    a = ids_by_place(topic.view())[0, 0]
    worker.trap.armed.touch()
    topic.feed([A, B, C, D])
    wait_until(lambda: not worker.trap.armed.exists(), "the trap")
    topic.feed([A], 10)
    assert {each.merged_cluster for each in last_assignments(deployment).values()} == {a}
    assert worker.is_ready()
    deployment.assert_as_if_unbroken()


def test_shoal_merge_and_the_workers_take_turns_and_keep_one_series_of_ids(topic):
    deployment = topic.deployment
    worker, merge = deployment.start(), topic.start()
    await_id(topic, A)
    wait_until(lambda: merge.is_ready() and leads(worker) + leads(merge) == 1, "one leader")
    before = ids_by_place(topic.view())

    worker.stop()
    wait_until(lambda: leads(merge), "`shoal merge` to lead")
    topic.feed([A, B, C, D])
    worker = deployment.start()
    await_id(topic, D)
    merge.stop()
    topic.feed([A, B, C, D])
    assert ids_by_place(topic.view()) == before | {(10, 10): 3}
    assert worker.metric("shoal_merged_ids_total", result="found") > 0
    deployment.assert_as_if_unbroken()
    assert topic.announced() == [("born", id) for id in range(4)]
    assert_ids_are_those_of_their_views(topic)
