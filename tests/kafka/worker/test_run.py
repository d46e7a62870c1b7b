"""`shoal run` as its users meet it."""

import json
import socket
import subprocess
import time

import numpy as np
import pytest
from msgspec.structs import replace

from shoal import Clusterer
from shoal.clustering.results import Example
from shoal.formats.messages import Snapshot
from tests.broker.topics import read, wait_until
from tests.programs import require_program

DEFAULT_TIMINGS = dict.fromkeys(
    [
        "output.interval",
        "kafka.session.timeout.ms",
        "kafka.heartbeat.interval.ms",
        "kafka.transaction.timeout.ms",
    ]
)


def keyless(values):
    return [(None, value) for value in values]


def rows(count, dimensions, seed=0):
    random = np.random.default_rng(seed)
    centres = random.uniform(0, 50, (4, dimensions))
    return random.normal(centres[np.arange(count) % 4], 1)


def as_json(vectors):
    return keyless(json.dumps(row) for row in vectors.tolist())


def test_snapshots_equal_the_library_through_a_restart_and_a_takeover(deploy, broker):
    deployment = deploy(4, DEFAULT_TIMINGS | {"clustering.horizon": None})
    data = [rows(3000, 16, seed) for seed in range(4)]

    def feed(start):
        for partition, vectors in enumerate(data):
            deployment.send(as_json(vectors[start : start + 1000]), partition)

    feed(0)
    deployment.run_to_end()
    first, second = deployment.start(), deployment.start()
    feed(1000)
    deployment.catch_up()
    wait_until(lambda: first.metric("shoal_partitions") == second.metric("shoal_partitions") == 2)
    name = "shoal_last_snapshot_timestamp_seconds"
    first.stop()
    stopped = time.time()
    wait_until(lambda: sum(s.value > stopped for s in second.samples(name)) == 4, "a takeover", 5)
    feed(2000)
    deployment.catch_up()
    second.stop()

    records, snapshots = read(broker, deployment.topic), deployment.snapshots()
    for partition, vectors in enumerate(data):
        times = [r.timestamp()[1] / 1000 for r in records if r.partition() == partition]
        expected = (
            Clusterer(**dict(deployment.settings.clustering))
            .partial_fit(vectors, times=times)
            .snapshot()
        )
        snapshot = snapshots[partition]
        assert (snapshot.vectors, snapshot.next_offset) == (3000, 3000)
        # The library knows only the offsets of examples.
        bare = [
            replace(c, examples=[Example(e.offset) for e in c.examples]) for c in snapshot.clusters
        ]
        assert bare == expected.clusters != []
        assert snapshot.noise_share == expected.noise_share


def test_metrics_count_what_was_sent_and_an_idle_worker_has_published_it_all(deploy):
    deployment = deploy(2)
    deployment.feed(2000)
    worker = deployment.start()
    wait_until(lambda: worker.metric("shoal_records_total") == 4000, "the records to be counted")

    assert deployment.committed() == {0: 2000, 1: 2000}
    assert worker.metric("shoal_vectors_total") == deployment.stream.vectors
    assert worker.metric("shoal_dead_letters_total") == deployment.stream.bad
    assert worker.metric("shoal_tombstones_total") == 8
    assert worker.metric("shoal_events_total") == len(deployment.events()) > 0
    assert [s.value for s in worker.samples("shoal_lag_records")] == [0, 0]
    wait_until(lambda: {s.next_offset for s in deployment.snapshots().values()} == {2000})
    commits = worker.metric("shoal_commits_total")
    time.sleep(1)
    assert worker.metric("shoal_commits_total") == commits
    assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 200)


def test_promtool_accepts_the_metrics(deploy):
    promtool = require_program("promtool", "It comes with Prometheus.")
    deployment = deploy()
    deployment.feed(500)
    worker = deployment.start()
    wait_until(lambda: worker.metric("shoal_records_total"))
    text = worker.get("/metrics")[1]
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)


def test_an_empty_topic_gets_an_empty_snapshot_and_binds_no_setting(deploy):
    deployment = deploy()
    deployment.run_to_end()
    assert (deployment.snapshots()[0].vectors, deployment.snapshots()[0].clusters) == (0, [])

    deployment.overrides |= {"input.format": "float32", "clustering.algorithm": "leader"}
    deployment.send(keyless(row.tobytes() for row in rows(300, 3).astype("<f4")))
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors == 300


def test_bad_records_become_dead_letters_with_their_source(deploy):
    deployment = deploy()
    bad = [b"[1]", b"[1,2,3]", b"[1,null]", b"[1,NaN]", b"[1,1e999]", b"{oops", b""]
    deployment.send([(b"k", value) for value in [b"[1,2]", *bad, None, b"[1,2]"]])
    deployment.run_to_end()

    letters = deployment.records("dead_letters")
    assert deployment.snapshots()[0].vectors == 2
    assert [(letter.key(), letter.value()) for letter in letters] == [(b"k", v) for v in bad]
    for offset, letter in enumerate(letters, 1):
        headers = dict(letter.headers())
        assert headers["shoal.offset"] == b"%d" % offset
        assert headers["shoal.topic"] == deployment.topic.encode()
        assert headers["shoal.reason"]


def test_the_first_record_does_not_decide(deploy):
    deployment = deploy()
    deployment.send(as_json(rows(1, 3)))
    worker = deployment.start()
    deployment.catch_up()
    deployment.send(as_json(rows(2000, 16)))
    deployment.catch_up()
    worker.stop()

    assert (deployment.snapshots()[0].vectors, deployment.snapshots()[0].dimensions) == (2000, 16)
    assert [dict(r.headers())["shoal.offset"] for r in deployment.records("dead_letters")] == [b"0"]


@pytest.mark.parametrize("at_first", [0, 30])
def test_a_wrong_format_stops_the_worker_and_commits_nothing(deploy, broker, at_first):
    deployment = deploy()
    avro = b"\x00\x00\x00\x00\x01\x04" + bytes(16) + b"\x00"
    deployment.send(keyless([avro] * (at_first or 5000)))
    worker = deployment.start()
    if at_first:
        worker.wait_for_line("Nothing is committed until")
        wait_until(worker.is_ready)
        deployment.send(keyless([avro] * 70))

    assert worker.wait() == 1
    assert "all fail as json" in worker.output
    assert deployment.committed() == {}
    for role in ("state", "snapshots", "dead_letters"):
        assert read(broker, deployment.settings.topic(role), "read_uncommitted") == []


def test_a_bad_burst_with_a_restart_in_it_does_not_stop_the_stream(deploy):
    deployment = deploy()
    deployment.feed(500)
    deployment.send(keyless([b"{oops"] * 50_000))
    deployment.run_to_end()
    deployment.send(keyless([b"{oops"] * 50_000))
    worker = deployment.start()
    wait_until(lambda: worker.metric("shoal_dead_letters_total", reason="malformed") == 50_000)
    deployment.feed(500)
    deployment.assert_as_if_unbroken()
    assert len(worker.output.splitlines()) < 15


def test_a_degenerate_model_is_reported_with_a_radius_that_works(deploy):
    deployment = deploy(1, {"clustering.algorithm": "leader", "clustering.radius": 1e-5})
    deployment.send(as_json(rows(5000, 4)))
    worker = deployment.start()
    worker.wait_for_line("WARNING partition 0: .*radius")
    assert worker.metric("shoal_model_problem") == 1
    assert worker.metric("shoal_suggested_radius") > 1e-3


def test_a_large_snapshot_waits_but_a_stop_publishes_it(deploy):
    deployment = deploy()
    data = rows(401, 2048)
    deployment.send(as_json(data[:400]))
    deployment.run_to_end()
    worker = deployment.start()
    wait_until(lambda: worker.metric("shoal_snapshot_bytes") > 30_000, "the restore's snapshot")
    before = deployment.records("snapshots")
    deployment.send(as_json(data[400:]))
    deployment.catch_up()

    assert len(deployment.records("snapshots")) == len(before)
    worker.stop()
    assert Snapshot.from_json(before[-1].value()).vectors == 400
    assert deployment.snapshots()[0].vectors == 401


def test_outputs_are_committed_before_the_broker_would_abort_them(deploy):
    deployment = deploy(1, {"output.interval": "1h"})
    worker = deployment.start()
    wait_until(worker.is_ready)
    deployment.feed(500)
    deployment.assert_as_if_unbroken()
    assert "Going back" not in worker.output


def test_a_missing_topic_is_named(deploy):
    deployment = deploy()
    deployment.overrides["input.topic"] = "featurse"
    assert "topic featurse does not exist" in deployment.command("run", exit_code=1)


def test_an_unreachable_broker_is_named_within_seconds(deploy):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        servers = f"127.0.0.1:{deaf.getsockname()[1]}"
        worker = deploy(1, {"kafka.bootstrap.servers": servers}).start()
        assert worker.wait(15) == 1
    assert f"cannot reach Kafka at {servers}" in worker.output


@pytest.mark.parametrize("key", ["sesion.timeout.ms", "transaction.timeout.ms"])
def test_a_bad_client_setting_exits_2_and_is_named(deploy, key):
    assert f"kafka.{key}" in deploy(1, {f"kafka.{key}": "20000ms"}).command("run", exit_code=2)
