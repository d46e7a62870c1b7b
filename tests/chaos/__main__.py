import argparse
import random
import signal
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests import chaos
from tests.broker import Cluster
from tests.broker.topics import create_topic
from tests.chaos.faults import Faults
from tests.rig.deployment import Deployment
from tests.rig.merging import Merging
from tests.rig.outcome import published
from tests.rig.stream import FleetStream

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=chaos.__doc__)
parser.add_argument("--workers", type=int, default=3)
parser.add_argument("--partitions", type=int, default=12)
parser.add_argument("--records", type=int, default=5_000_000)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--restarts", type=int, default=30, help="of the coordinator, after the faults")
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--grouped", action="store_true", help="a model for each key, and no merge")
options = parser.parse_args()

RECORDS_IN_FLIGHT = 100  # records for each partition, during a fault


def inject_faults(deployment):
    """Spread the input over the faults, so that each one meets records in flight."""
    chance, sent = random.Random(options.seed), deployment.stream.sent
    faults = Faults(deployment, options.workers, chance, lambda: deployment.feed(RECORDS_IN_FLIGHT))
    merging = None if options.grouped else Merging(deployment, folder)
    if merging:
        merging.start().wait_for_line("Reading")
    for number in range(1, options.faults + 1):
        due = -(-options.records * number // options.faults // options.partitions)
        deployment.feed(max(due - sent[0], RECORDS_IN_FLIGHT))
        time.sleep(chance.uniform(0, 0.3))
        done = faults.inject()
        if chance.random() < 0.5:  # otherwise the next fault meets the recovery from this one
            deployment.catch_up(300)
        print(f"{number:4} {done}", flush=True)
    for number in range(1, options.restarts + 1):
        deployment.catch_up(600)
        began = time.monotonic()
        done = faults.inject(faults.restart_coordinator)
        if merging:
            merging.view()
        print(f"{number:4} {done}, in {time.monotonic() - began:.0f} s", flush=True)
    deployment.catch_up(600)
    if merging:
        merging.view()


def compare(deployment, reference):
    reference.start()
    reference.catch_up(1800)
    reference.processes[0].stop()
    expected = published(reference.broker, reference.settings)
    deployment.assert_as_if_unbroken(expected)

    stream, outcomes = deployment.stream, expected.values()
    assert sum(each.snapshot.vectors for each in outcomes) == stream.vectors
    assert sum(each.assignments for each in outcomes) == stream.vectors
    assert sum(len(each.dead_letters) for each in outcomes) == stream.bad
    events = sum(len(each.events) for each in outcomes)
    print(
        f"Identical to an unbroken run: {stream.sent.total():,} records, {stream.vectors:,} "
        f"assignments, {stream.bad:,} dead letters, {events:,} events."
    )


signal.signal(signal.SIGTERM, signal.default_int_handler)
folder = Path(tempfile.mkdtemp(prefix="shoal-chaos-"))
print(f"Seed {options.seed}. The workers' logs are in {folder}.", flush=True)
with tempfile.TemporaryDirectory() as data, Cluster(data) as broker:
    create_topic(broker, "features", options.partitions)
    both = {"input.group_by": "key", "groups.max": 20} if options.grouped else {}
    with (
        closing(Deployment(broker, folder, "features", {"name": "faulty", **both})) as faulty,
        closing(Deployment(broker, folder, "features", {"name": "unbroken", **both})) as unbroken,
    ):
        if options.grouped:
            faulty.stream = FleetStream()
        inject_faults(faulty)
        compare(faulty, unbroken)
