"""What `demo`, `view` and `watch` share: a store fed from Kafka, shown until they are stopped."""

import logging
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain

from rich.console import Console
from rich.live import Live

from shoal.config import Settings
from shoal.kafka.activity import ActivityReader
from shoal.kafka.follow import Follower, Removed
from shoal.view.store import SnapshotStore, Update
from shoal.view.terminal import Selection, plain_lines, screen

_POLL_SECONDS = 0.05
_ACTIVITY_SECONDS, _UNANSWERED_SECONDS = 2.0, 10.0  # A broker logs each refusal.
_FRAMES_PER_SECOND = 2


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM are how these commands end, so neither is an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def new_store(settings: Settings) -> SnapshotStore:
    store = SnapshotStore(settings.output.interval.total_seconds())
    store.caught_up, store.awaits_merge = False, settings.output.merged
    return store


def feed(store: SnapshotStore, follower: Follower) -> Iterator[Iterable[Update]]:
    """Fill the store. Yields the latest snapshots once caught up, and then each poll's updates."""

    def take() -> list[Update]:
        restarts = follower.restarts
        received, updates = follower.poll(_POLL_SECONDS), []
        if follower.restarts != restarts or follower.origin != store.origin:
            store.start_again(follower.origin)
        for each in received:
            if isinstance(each, Removed):
                store.remove(each.partition, each.group)
            else:
                store.add(each.update, each.published)
                updates.append(each.update)
        store.outage, store.caught_up = follower.outage, follower.caught_up
        return updates

    while not follower.caught_up:
        take()
    yield chain(store.snapshots().values(), store.group_snapshots())
    while True:
        yield take()


@contextmanager
def following_activity(store: SnapshotStore, settings: Settings) -> Iterator[None]:
    """Keep the store told of the workers. This has a thread, as Kafka can be slow to answer."""
    reader, stopped = ActivityReader(settings), threading.Event()

    def follow() -> None:
        while not stopped.is_set():
            pause = _POLL_SECONDS
            if topic := store.topic:
                store.note_activity(activity := reader.read(topic))
                pause = _ACTIVITY_SECONDS if activity.ends else _UNANSWERED_SECONDS
            stopped.wait(pause)
        reader.close()

    thread = threading.Thread(target=follow, name="activity", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(1)


def has_screen() -> bool:
    console = Console()
    return console.is_terminal and not console.is_dumb_terminal


def show(
    store: SnapshotStore, batches: Iterable[Iterable[Update]], heading: str, selection: Selection
) -> None:
    """Show the chosen models until the updates end: on a live screen, or in a pipe as lines."""
    console = Console()
    if has_screen():
        # The screen says in plain words when Kafka does not answer.
        logging.getLogger("shoal.kafka.connection").setLevel(logging.ERROR)
        with Live(
            console=console,
            refresh_per_second=_FRAMES_PER_SECOND,
            get_renderable=lambda: screen(store, selection, heading, console.height - 1),
        ):
            for _ in batches:
                pass
    else:
        for updates in batches:
            for update in filter(selection.holds, updates):
                print(*plain_lines(update), sep="\n", flush=True)
