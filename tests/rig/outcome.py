"""All that a `read_committed` consumer can see of a run, in a form that can be compared."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from msgspec.structs import replace

from shoal.formats.messages import Assignment, Event, Snapshot
from shoal.kafka import checkpoint
from shoal.kafka.connection import Connection
from shoal.kafka.reader import reading
from shoal.kafka.worker.restore import restore
from shoal.pipeline import Pipeline
from tests.broker.topics import read, scan


@dataclass
class Outcome:
    """Of one partition. Assignments are many, so a running digest stands for them."""

    snapshot: Snapshot | None = None
    model: str = ""
    events: list = field(default_factory=list)
    dead_letters: list = field(default_factory=list)
    groups: dict = field(default_factory=dict)  # their snapshots, whenever each was published
    assignments: int = 0
    assignments_digest: bytes = b""

    def add_assignment(self, key, value):
        self.assignments += 1
        self.assignments_digest = _digest(self.assignments_digest + (key or b"") + value)


def _digest(data):
    return hashlib.sha256(data).digest()


def stored_records(broker, settings):
    """The latest value of each key in the state topic."""
    return {record.key(): record.value() for record in scan(broker, settings.topic("state"))}


def latest_snapshots(broker, settings):
    """By partition and group, which is empty for the partition's own."""
    latest = {r.key().decode(): r.value() for r in scan(broker, settings.topic("snapshots"))}
    return {
        (int(key.partition(":")[0]), key.partition(":")[2]): Snapshot.from_json(value)
        for key, value in latest.items()
        if value
    }


def _model_digest(pipeline):
    if not pipeline.grouped:
        return _digest(pipeline.model.to_bytes()).hex()
    models = [pipeline.model[group].to_bytes() for group in pipeline.grouped.groups]
    return _digest(b"".join(models)).hex()


def published(broker, settings):
    outcomes = defaultdict(Outcome)
    for (partition, group), snapshot in latest_snapshots(broker, settings).items():
        if group:
            outcomes[partition].groups[group] = replace(snapshot, next_offset=0)
        else:
            outcomes[partition].snapshot = snapshot
    for record in scan(broker, settings.topic("events")):
        outcomes[int(record.key())].events.append(Event.from_json(record.value()))
    for record in scan(broker, settings.topic("dead_letters")):
        headers = dict(record.headers())
        letter = int(headers["shoal.offset"]), headers["shoal.reason"].decode(), record.value()
        outcomes[int(headers["shoal.partition"])].dead_letters.append(letter)
    for record in scan(broker, settings.topic("assignments")):
        value = record.value()
        assignment = Assignment.from_json(value)
        if settings.output.merged:  # These two depend on timing.
            value = replace(assignment, merged_cluster=None, merged_view=None).to_json()
        outcomes[assignment.partition].add_assignment(record.key(), value)
    stored = stored_records(broker, settings)
    for partition, outcome in outcomes.items():
        if (saved := checkpoint.read(partition, stored)).state:
            pipeline = Pipeline.restore(settings, partition, saved.state, saved.journal)
            if pipeline.grouped:
                with reading(Connection(settings)) as reader:
                    pipeline = restore(settings, reader, [partition], None, None)[0].pipeline
            outcome.model = _model_digest(pipeline)
    return dict(outcomes)


def unbroken(broker, settings, ends):
    """What one pipeline for each partition makes of the whole input, with no Kafka between."""
    records = sorted(read(broker, settings.input_topic), key=lambda record: record.partition())
    outcomes = {}
    for partition, run in groupby(records, lambda record: record.partition()):
        pipeline = Pipeline(settings, partition)
        pipeline.process(list(run))
        pipeline.release()
        pipeline.next_offset = ends[partition]
        outputs = pipeline.drain()
        outcome = outcomes[partition] = Outcome(
            pipeline.snapshot(),
            _model_digest(pipeline),
            outputs.events,
            [(d.record.offset(), d.reason, d.record.value()) for d in outputs.dead_letters],
        )
        for group in pipeline.grouped.groups if pipeline.grouped else ():
            outcome.groups[group] = replace(pipeline.snapshot(group), next_offset=0)
        for key, value in outputs.assignments:
            outcome.add_assignment(key, value)
    return outcomes
