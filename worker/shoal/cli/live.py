"""What `demo`, `view` and `watch` share: a store fed from Kafka, shown until they are stopped."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live

from shoal.formats.messages import Merged, Snapshot
from shoal.kafka.follow import Follower
from shoal.view.store import SnapshotStore, Update, source_of
from shoal.view.terminal import plain_lines, screen

_POLL_SECONDS = 0.05
_FRAMES_PER_SECOND = 2


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM are how these commands end, so neither is an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def feed(store: SnapshotStore, follower: Follower) -> Iterator[list[Update]]:
    """Fill the store. Yields the latest snapshots once caught up, and then each poll's updates."""

    def take() -> list[Update]:
        updates = follower.poll(_POLL_SECONDS)
        for update in updates:
            store.add(update)
        store.notice = follower.outage or (None if follower.caught_up else "Catching up.")
        return updates

    while not follower.caught_up:
        take()
    yield list(store.snapshots().values())
    while True:
        yield take()


def has_screen() -> bool:
    console = Console()
    return console.is_terminal and not console.is_dumb_terminal


def show(
    store: SnapshotStore,
    batches: Iterable[list[Update]],
    heading: str,
    wanted: Callable[[str], bool],
) -> None:
    """Show the wanted sources until the updates end: on a live screen, or in a pipe as lines."""
    console = Console()

    def snapshots() -> dict[str, Snapshot | Merged]:
        return {source: last for source, last in store.snapshots().items() if wanted(source)}

    if has_screen():
        with Live(
            console=console,
            refresh_per_second=_FRAMES_PER_SECOND,
            get_renderable=lambda: screen(store, snapshots(), heading, console.height - 1),
        ):
            for _ in batches:
                pass
    else:
        for updates in batches:
            for update in updates:
                if wanted(source_of(update)):
                    print(*plain_lines(update), sep="\n", flush=True)
