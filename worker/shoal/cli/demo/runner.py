"""Runs the embedded broker, the stream, the real worker and both views in one process."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import get_args

from shoal.cli.demo import orders
from shoal.cli.live import feed, has_screen, new_store, show
from shoal.clustering import warm_up
from shoal.config import OutputTopic, Settings
from shoal.errors import ShoalError
from shoal.kafka.embedded import embedded_broker
from shoal.kafka.follow import Follower
from shoal.kafka.sender import Sender
from shoal.kafka.worker import Worker
from shoal.pipeline import merging
from shoal.view.server import serve_view
from shoal.view.store import MERGED, SnapshotStore, Update
from shoal.view.terminal import Selection

TOPIC = "demo-orders"

_PARTITIONS = 4  # as the embedded broker gives every topic
_PORT = 9465  # as `shoal view` has it
_MOST_UNREAD = 30_000  # The embedded broker keeps only about four times as many records.
_LOADING_SECONDS = 2.0  # Loading cached code is quicker than this, and compiling is slower.


def run_demo(seconds: int | None) -> None:
    _compile()
    topics = [TOPIC, *map(_settings("").topic, get_args(OutputTopic))]
    with embedded_broker(topics) as servers:
        settings = _settings(servers)
        store = new_store(settings)
        with (
            _running_worker(settings) as worker,
            Follower(settings, "snapshots", ["events", "merged", "merged_events"]) as follower,
            _serving(store) as address,
        ):
            heading = f"Made-up orders, clustered live. The view is at {address}"
            if not has_screen():
                print(heading, flush=True)
            updates = _stream(Sender(settings), seconds, worker, store, feed(store, follower))
            show(store, updates, heading, Selection(MERGED))


def send_only(servers: str, seconds: int | None) -> None:
    sender = Sender(_settings(servers), create_partitions=_PARTITIONS)
    print(f"Sending made-up orders to the topic {TOPIC} on {servers}.", flush=True)
    try:
        for records in _paced(seconds):
            for record in records:
                sender.send(record)
    finally:
        print(f"Sent {sender.finish():,} records.")


def _settings(servers: str) -> Settings:
    """The environment is ignored, since it may name a real cluster."""
    return Settings.model_validate(
        {
            "kafka": {"bootstrap.servers": servers},
            "input": {"topic": TOPIC, "text": "basket"},
            "clustering": {"horizon": orders.HORIZON // _PARTITIONS},
            "output": {"interval": "1s", "merged": True},
            "topics": {"manage": False},
        }
    )


def _compile() -> None:
    message = "Compiling the clustering code for this machine. Later starts skip this."
    notice = threading.Timer(_LOADING_SECONDS, print, [message], {"file": sys.stderr})
    notice.start()
    try:
        warm_up()
        merging.warm_up()
    finally:
        notice.cancel()


@contextmanager
def _serving(store: SnapshotStore) -> Iterator[str]:
    """The usual port keeps an open tab working when the demo is started again."""
    with ExitStack() as stack:
        try:
            address = stack.enter_context(serve_view(store, TOPIC, "127.0.0.1", _PORT))
        except ShoalError:
            address = stack.enter_context(serve_view(store, TOPIC, "127.0.0.1", 0))
        yield address


@contextmanager
def _running_worker(settings: Settings) -> Iterator[Future[None]]:
    """Run the worker in a thread. An error that ends it early is raised on exit."""
    worker = Worker(settings)
    with ThreadPoolExecutor(1, "worker") as thread:
        running = thread.submit(worker.run)
        try:
            yield running
        finally:
            worker.stop()
    running.result()


def _stream(
    sender: Sender,
    seconds: int | None,
    worker: Future[None],
    store: SnapshotStore,
    updates: Iterator[Iterable[Update]],
) -> Iterator[Iterable[Update]]:
    """Send the orders, and pass on the updates until the last order shows in the merged view."""
    sent = 0

    def unread() -> int:
        last = store.snapshots().get(MERGED)
        return sent - (last.vectors if last else 0)

    def updates_until(most_unread: int) -> Iterator[Iterable[Update]]:
        yield next(updates)
        while unread() > most_unread and not worker.done():
            yield next(updates)

    yield next(updates)  # The feed must catch up first, or it would skip the first events.
    for records in _paced(seconds):
        if worker.done():
            return
        for record in records:
            sender.send(record)
        sent += len(records)
        yield from updates_until(_MOST_UNREAD)
    sender.finish()
    yield from updates_until(0)


def _paced(seconds: int | None) -> Iterator[list[bytes]]:
    """Yield each tick in real time. After a delay, it does not speed up to catch up."""
    for records in islice(orders.ticks(), seconds and round(seconds / orders.TICK_SECONDS)):
        due = time.monotonic() + orders.TICK_SECONDS
        yield records
        time.sleep(max(0, due - time.monotonic()))
