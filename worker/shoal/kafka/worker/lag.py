"""Keeps the lag gauges true, also while the loop waits for Kafka or has dropped its partitions."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event, Thread

from confluent_kafka import KafkaException

from shoal.kafka.connection import Connection
from shoal.kafka.reader import list_offsets
from shoal.monitoring.partition import Lag

_STALE_AFTER = 6.0  # A loop that turns reports at least every 5 s.
_ASK_EVERY = 2.0


class LagWatch:
    """When the loop has stopped reporting, a thread asks the brokers where the input ends."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection = connection
        self._topic = topic
        self.reported({})

    def reported(self, lags: Mapping[int, Lag]) -> None:
        self._lags, self._stale_at = lags, time.monotonic() + _STALE_AFTER

    @contextmanager
    def running(self) -> Iterator[None]:
        stopped = Event()
        Thread(target=self._run, args=[stopped], name="lag", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _run(self, stopped: Event) -> None:
        while not stopped.wait(_ASK_EVERY):
            if (lags := self._lags) and time.monotonic() > self._stale_at:
                ends = {}
                with suppress(KafkaException):  # The records known to wait still grow older.
                    ends = list_offsets(self._connection, self._topic, lags)
                if lags is self._lags:
                    for partition, lag in lags.items():
                        lag.stalled(ends.get(partition, 0))
