"""The worker's life on Apache Kafka: starting, idling, long backlogs, many partitions, scaling."""

import time
from contextlib import ExitStack
from itertools import cycle, islice

import numpy as np

from tests.benchmarks.data import gaussians
from tests.benchmarks.lab import RESTORED, as_json, spoiled
from tests.benchmarks.processes import cpu_seconds
from tests.benchmarks.report import heading, row, short
from tests.broker.topics import producer

WATCHED_SECONDS = 6
TICK = 0.005
BACKLOG = 3_000_000


def started(lab, topic, group):
    return f"{lab.seconds_to_start(topic, group):.1f} s"


def load(lab, topic, group, spend=time.sleep):
    """The worker's share of a core while `spend(seconds)` runs."""
    with lab.start("run", topic, group) as worker:
        worker.wait_for_line(RESTORED)
        spend(2)  # past the first snapshots
        began = worker.cpu_seconds()
        spend(WATCHED_SECONDS)
        return f"{(worker.cpu_seconds() - began) / WATCHED_SECONDS:.1%} of a core"


def keeping_up(lab, values, rate, partitions):
    topic, values = lab.new_topic(partitions), cycle(values)
    client = producer(lab.broker, **{"sticky.partitioning.linger.ms": 0})

    def send(seconds):
        began = time.monotonic()
        for tick in range(1, round(seconds / TICK) + 1):
            for value in islice(values, round(rate * TICK)):
                client.produce(topic.name, value)
            client.poll(0)
            time.sleep(max(0, began + tick * TICK - time.monotonic()))

    case = f"keeping up with {short(rate)} records a second, {partitions} partitions"
    row(case, load(lab, topic, topic.name, send))
    client.flush(60)


def backlog(lab, case, topic):
    group, used, megabytes = lab.work(topic)
    rate = short(topic.records / used)
    row(f"{short(topic.records)} records, {case}", f"{rate} a CPU-second, {megabytes} MiB")
    return group


def by_the_clock(lab, topic, count):
    """Each worker reads the whole topic, so that no rebalance is timed."""
    with ExitStack() as stack:
        workers = {
            group: stack.enter_context(lab.start("run", topic, group, "output.interval=250ms"))
            for group in [lab.new_name() for _ in range(count)]
        }
        next(iter(workers.values())).wait_for_line(RESTORED)

        def clocks():
            own = sum(worker.cpu_seconds() for worker in workers.values())
            return np.array([time.monotonic(), own, cpu_seconds(lab.broker.process)])

        began = clocks()
        for group, worker in workers.items():
            lab.wait_for_commit(topic, group, worker)
        seconds, own, broker = clocks() - began
    rate = short(count * topic.records / seconds)
    return f"{rate} a second, on {own / seconds:.2f} cores; the broker on {broker / seconds:.2f}"


def run(lab):
    heading("Operations", "case, with JSON of 16 numbers", "result")
    values = as_json(gaussians(200_000, 16))
    short_topic, long_topic = lab.topic(values, BACKLOG // 10), lab.topic(values, BACKLOG)
    group = backlog(lab, "4 partitions", short_topic)
    backlog(lab, "4 partitions", long_topic)
    row("one worker, by the clock", by_the_clock(lab, long_topic, 1))
    row("two workers, by the clock", by_the_clock(lab, long_topic, 2))
    row("idle, 4 partitions", load(lab, short_topic, group))
    row("a start that restores 4 partitions", started(lab, short_topic, group))

    wide_topic = lab.topic(values, BACKLOG, partitions=256)
    group = backlog(lab, "256 partitions", wide_topic)
    row("idle, 256 partitions", load(lab, wide_topic, group))
    row("a start that restores 256 partitions", started(lab, wide_topic, group))

    keeping_up(lab, values, 10_000, 64)
    backlog(lab, "1% of them bad", lab.topic(spoiled(values), BACKLOG // 2))
