"""The terminal view: one screen that is redrawn, or plain lines for a pipe."""

import json
from collections.abc import Iterator, Mapping

from rich.console import Group, RenderableType
from rich.text import Text

from shoal.formats.messages import Event, Merged, Snapshot
from shoal.view.store import SnapshotStore, Update, source_label, source_of
from shoal.view.table import cluster_table, summary
from shoal.view.text import colour, moment, printable
from shoal.view.traits import Centers, phrases

_MOST_EVENTS = 6
_TABLE_FRAME = 5  # lines around a table's rows: a gap, the source, the header, a rule, the summary
_FEWEST_ROWS = 3


def screen(
    store: SnapshotStore, snapshots: Mapping[str, Snapshot | Merged], heading: str, height: int
) -> Group:
    """The given sources and their last events, in `height` lines."""
    top = [_line((heading, "bold"))]
    if store.notice:
        top.append(_line((printable(store.notice), "red")))
    events = _last_events(store, snapshots)[: min(_MOST_EVENTS, height // 4)]
    bottom = [Text(), *events] if events else []
    return Group(*top, *_clusters(snapshots, height - len(top) - len(bottom)), *bottom)


def _clusters(snapshots: Mapping[str, Snapshot | Merged], height: int) -> Iterator[RenderableType]:
    if not snapshots:
        yield Text("Waiting for the first snapshot.")
    elif (rows := height // len(snapshots) - _TABLE_FRAME) >= _FEWEST_ROWS:
        for source, snapshot in snapshots.items():
            yield Text()
            yield _line((source_label(source), "bold"), (f"  {moment(snapshot.timestamp)}", "dim"))
            yield cluster_table(snapshot, most=rows)
    else:
        shown = list(snapshots.items())[: max(height - 1, 0)]
        for source, snapshot in shown:
            yield _line((f"{source_label(source):<14}", "bold"), summary(snapshot))
        hint = f"{len(shown)} of {len(snapshots)} partitions. --partition N shows one's clusters."
        yield _line((hint, "dim"))


def _last_events(store: SnapshotStore, snapshots: Mapping[str, Snapshot | Merged]) -> list[Text]:
    events = [(source, e) for source in snapshots for e in store.events(source)[:_MOST_EVENTS]]
    events.sort(key=lambda pair: pair[1].timestamp or 0, reverse=True)
    return [
        _line(
            (f"{moment(event.timestamp)}  ", "dim"),
            f"{source_label(source)}: " if len(snapshots) > 1 else "",
            (f"cluster {event.id}", colour(event.id)),
            f" {event.phrase}",
        )
        for source, event in events
    ]


def _line(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def plain_lines(update: Update) -> Iterator[str]:
    """`key=value` lines: one for an event; for a snapshot one, and then one for each cluster."""
    start = f"time={moment(update.timestamp)} partition={source_of(update)}"
    if isinstance(update, Event):
        other = "" if update.other is None else f" other={update.other}"
        yield f"{start} event={update.type} cluster={update.id}{other} share={update.share:.4f}"
        return
    yield (
        f"{start} clusters={len(update.clusters)} vectors={update.vectors} "
        f"noise={update.noise_share:.4f}"
    )
    traits = Centers.of(update).traits(3)
    for cluster in update.clusters:
        described = json.dumps(", ".join(phrases(traits.get(cluster.id, []))), ensure_ascii=False)
        yield (
            f"{start} cluster={cluster.id} share={cluster.share:.4f} weight={cluster.weight:.1f} "
            f"radius={cluster.radius:.4g} traits={described}"
        )
