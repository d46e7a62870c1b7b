"""Kafka clients that hang or signal their process at a chosen step. The product has no hooks."""

import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import confluent_kafka

from shoal.kafka import connection

COMMIT_STEPS = [
    "transaction begun",
    "assignments written",
    "events written",
    "dead-letters written",
    "checkpoint about to be written",
    "chunk written",
    "head written",
    "snapshots written",
    "offsets sent",
    "commit requested",
    "commit done",
]
RESTORE_STEPS = ["producer ready", "offsets read", "state half read", "fetching begun"]


class Trap(NamedTuple):
    """It fires once, the first time that `step` comes while the file `armed` exists.

    With no `signal`, the call into the client never returns.
    """

    step: str
    signal: signal.Signals | None
    armed: Path


def set_trap(trap):
    def reached(step, before_signal=lambda: None):
        if step == trap.step and trap.armed.exists():
            before_signal()
            trap.armed.unlink()
            signal.raise_signal(trap.signal) if trap.signal else threading.Event().wait()

    class Producer(confluent_kafka.Producer):
        def init_transactions(self, *args):
            super().init_transactions(*args)
            reached("producer ready")

        def begin_transaction(self):
            super().begin_transaction()
            reached("transaction begun")

        def produce(self, topic, value, key, *args):
            what = topic.rpartition(".")[2]
            if what == "state":
                what = "head" if key.endswith(b"head") else "chunk"
                reached("checkpoint about to be written", self.flush)
            super().produce(topic, value, key, *args)
            is_deletion = what == "chunk" and value is None
            reached("chunk deleted" if is_deletion else f"{what} written", self.flush)

        def send_offsets_to_transaction(self, *args):
            super().send_offsets_to_transaction(*args)
            reached("offsets sent", self.flush)

        def commit_transaction(self, *args):
            reached("commit requested", self.request_commit)
            super().commit_transaction(*args)
            reached("commit done")

        def request_commit(self):
            self.flush()
            with suppress(confluent_kafka.KafkaException):
                super().commit_transaction(0.002)  # too short to hear the answer

    class Consumer(confluent_kafka.Consumer):
        def committed(self, *args):
            offsets = super().committed(*args)
            reached("offsets read")
            return offsets

        def poll(self, *args):
            if (record := super().poll(*args)) is not None:
                reached("state half read")
            return record

        def assign(self, partitions):
            super().assign(partitions)
            if partitions and not partitions[0].topic.endswith(".state"):
                reached("fetching begun")

    connection.Producer, connection.Consumer = Producer, Consumer
