"""Print each partition's clusters, now and whenever they change. Ctrl-C stops.

python examples/snapshot_consumer.py localhost:9092 shoal-machines
"""

import sys
import uuid
from contextlib import suppress

from confluent_kafka import Consumer

from shoal.formats.messages import Snapshot

brokers, name = sys.argv[1:]
config = {
    "bootstrap.servers": brokers,
    "isolation.level": "read_committed",
    # The topic is compacted, so a new reader gets the current picture by starting at the top.
    "group.id": f"snapshot-reader-{uuid.uuid4()}",
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
}

with Consumer(config) as consumer, suppress(KeyboardInterrupt):
    consumer.subscribe([f"{name}.snapshots"])
    while True:
        if (record := consumer.poll(0.5)) is None:
            continue
        if record.error():
            print(record.error().str(), file=sys.stderr)
            continue
        snapshot = Snapshot.from_json(record.value())
        print(f"partition {snapshot.partition} after {snapshot.vectors} vectors", flush=True)
        for cluster in snapshot.clusters:
            center = [value and round(value, 2) for value in cluster.center or []]
            print(f"  cluster {cluster.id}: {cluster.share:.0%} around {center}", flush=True)
