"""The worker's memory does not follow the backlog, or a broker that is slow to take its output."""

import signal
import time

import numpy as np
import pytest

from tests.broker.topics import producer, wait_until

CALM = {
    "input.format": "float32",
    "clustering.horizon": None,
    "kafka.session.timeout.ms": None,
    "kafka.transaction.timeout.ms": None,
}
ALLOWED_GROWTH = 200 * 2**20  # the client's queues, when full


def pile_up(deployment, count):
    random = np.random.default_rng(0)
    rows = [
        row.tobytes()
        for row in random.normal(10 * (np.arange(50_000) % 3)[:, None], 1, (50_000, 2)).astype(
            "<f4"
        )
    ]
    client = producer(deployment.broker, **{"linger.ms": 50})
    for _ in range(count // len(rows)):
        for row in rows:
            client.produce(deployment.topic, row)
        assert client.flush(60) == 0


def growth(deployment, backlog, meanwhile):
    """Bytes of resident memory at the peak, over those of the same worker with no backlog."""
    deployment.send([(None, np.float32([n % 3 * 10, n % 7 / 7]).tobytes()) for n in range(200)])
    worker = deployment.start()
    deployment.catch_up()
    calm = worker.metric("process_resident_memory_bytes")
    worker.stop()
    pile_up(deployment, backlog)
    worker, sizes = deployment.start(), []

    def done():
        meanwhile()
        sizes.append(worker.metric("process_resident_memory_bytes"))
        return worker.metric("shoal_vectors_total") == backlog

    wait_until(done, "the backlog to clear", 240)
    print(f"MiB: {calm // 2**20}, then", *(size // 2**20 for size in sizes))
    return max(sizes) - calm


def test_a_backlog_of_ten_million_records(deploy):
    deployment = deploy(4, CALM | {"output.assignments": False})
    assert growth(deployment, 10_000_000, lambda: time.sleep(0.3)) < ALLOWED_GROWTH


def test_a_slow_broker(deploy, broker):
    def stall():
        broker.process.send_signal(signal.SIGSTOP)
        time.sleep(0.5)
        broker.process.send_signal(signal.SIGCONT)
        time.sleep(0.15)

    deployment = deploy(4, CALM | {"output.interval": "1h"})
    assert growth(deployment, 600_000, stall) < ALLOWED_GROWTH


@pytest.mark.parametrize(("size", "count"), [(4096, 150_000), (900_000, 1000)])
def test_a_backlog_that_is_tiny_when_compressed(deploy, size, count):
    """The client would decompress all of it at once, as it fits in one of its usual fetches."""
    deployment = deploy(12, CALM | {"input.format": "json", "output.assignments": False})
    client = producer(deployment.broker, **{"compression.type": "zstd", "linger.ms": 50})
    values = [(b"[%d,%d]" % (n % 3 * 10, n % 7)).ljust(size) for n in range(21)]
    for n in range(count):
        client.produce(deployment.topic, values[n % 21], partition=n % 12)
        if n % (200_000_000 // size) == 0:
            client.flush(60)
    assert client.flush(60) == 0
    worker = deployment.start()
    deployment.catch_up(240)
    assert worker.peak_memory() < 600 * 2**20
    assert worker.metric("shoal_dead_letters_total") == 0
