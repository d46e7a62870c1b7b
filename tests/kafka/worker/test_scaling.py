"""Workers and partitions come and go while records flow."""

from tests.broker.topics import grow, wait_until


def feed_until_split(deployment, workers, shares):
    def is_split():
        deployment.feed(200)
        held = sorted(len(each.samples("shoal_records_total")) for each in workers)
        return held == shares and all(each.is_ready() for each in workers)

    wait_until(is_split, f"the partitions to be split {shares}")


def test_from_one_worker_to_four_to_two_under_load(deploy):
    deployment = deploy(4)
    workers = [deployment.start()]
    feed_until_split(deployment, workers, [4])
    workers += [deployment.start() for _ in range(3)]
    feed_until_split(deployment, workers, [1, 1, 1, 1])
    for leaver in workers[:2]:
        deployment.feed(2000)
        leaver.stop()
    feed_until_split(deployment, workers[2:], [2, 2])
    deployment.assert_as_if_unbroken()


def test_four_joiners_on_existing_state_and_two_partitions(deploy):
    deployment = deploy(2)
    deployment.feed(1000)
    deployment.run_to_end()
    workers = []
    for _ in range(4):
        workers.append(deployment.start())
        deployment.feed(500)
        workers[-1].wait_for_line("Reading")
    feed_until_split(deployment, workers, [0, 0, 1, 1])
    assert [each.get("/healthz")[0] for each in workers] == [200] * 4
    deployment.assert_as_if_unbroken()


def test_workers_that_start_together_share_the_creation_of_topics(deploy):
    deployment = deploy(3)
    workers = [deployment.start() for _ in range(3)]
    feed_until_split(deployment, workers, [1, 1, 1])
    deployment.assert_as_if_unbroken()


def test_partitions_added_while_running(deploy, broker):
    deployment = deploy(2)
    deployment.feed(1000)
    deployment.start()
    deployment.catch_up()
    grow(broker, deployment.topic, 4)
    deployment.feed(1000)
    deployment.assert_as_if_unbroken()


def test_a_new_partition_waits_alone_until_the_state_topic_has_grown(deploy, broker):
    deployment = deploy()
    deployment.feed(500)
    deployment.run_to_end()
    deployment.overrides["topics.manage"] = False
    grow(broker, deployment.topic, 2)
    deployment.feed(500)
    worker = deployment.start()
    wait_until(lambda: deployment.committed() == {0: 1000})
    assert worker.metric("shoal_paused", partition="1", reason="state_topic") == 1
    assert "Partitions 1 wait" in worker.output

    grow(broker, deployment.settings.topic("state"), 2)
    deployment.catch_up()
    assert worker.metric("shoal_paused") == 0
    deployment.assert_as_if_unbroken()


def test_256_partitions_on_one_worker(deploy):
    deployment = deploy(256, {"kafka.transaction.timeout.ms": None})
    deployment.feed(120)
    deployment.run_to_end()
    deployment.feed(30)
    deployment.start()
    deployment.assert_as_if_unbroken()
