"""Print a line for each novel cluster, and for each outlier with its reasons.

The worker needs output.assignments=true.

python examples/alert.py localhost:9092 shoal-machines
"""

import sys
from contextlib import suppress

from confluent_kafka import Consumer

from shoal.clustering.results import OUTLIER_THRESHOLD
from shoal.formats.messages import Assignment, Event

brokers, name = sys.argv[1:]
config = {
    "bootstrap.servers": brokers,
    "isolation.level": "read_committed",
    "group.id": f"{name}-alerts",  # a lasting group, so that a restart goes on where it stopped
    "auto.offset.reset": "earliest",
}

with Consumer(config) as consumer, suppress(KeyboardInterrupt):
    consumer.subscribe([f"{name}.events", f"{name}.assignments"])
    while True:
        if (record := consumer.poll(0.5)) is None:
            continue
        if record.error():
            print(record.error().str(), file=sys.stderr)
        elif record.topic() == f"{name}.events":
            event = Event.from_json(record.value())
            if event.novel:
                keys = [example.key for example in event.examples]
                print(f"new cluster {event.id} in partition {event.partition}: {keys}", flush=True)
        else:
            assignment = Assignment.from_json(record.value())
            if assignment.outlier_score > OUTLIER_THRESHOLD:
                line = f"outlier {record.key()!r} at offset {assignment.offset}"
                for reason in assignment.reasons:
                    line += f"; {reason.field} is {reason.value}, expected {reason.expected}"
                print(line, flush=True)
