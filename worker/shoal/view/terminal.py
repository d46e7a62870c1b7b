"""The terminal view: one screen that is redrawn, or plain lines for a pipe."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from shoal.formats.messages import Event
from shoal.view.cards import phrase
from shoal.view.status import Status
from shoal.view.store import Shown, SnapshotStore, Update, group_of, source_label, source_of
from shoal.view.table import NOVEL, cluster_table, group_table, outlier_line, summary
from shoal.view.text import colour, moment, printable
from shoal.view.traits import Traits

_MOST_EVENTS, _MOST_OUTLIERS = 6, 2
_TABLE_FRAME = 5  # lines around a table's rows: a gap, the source, the header, a rule, the summary
_FEWEST_ROWS = 3
_STYLES = {"live": "green", "quiet": "dim", "stopped": "red"}


class Selection(NamedTuple):
    """Which models to show. None takes any source, or any group."""

    source: str | None = None
    group: str | None = None

    def holds(self, update: Update) -> bool:
        return self.source in (None, source_of(update)) and self.group in (None, group_of(update))


def screen(store: SnapshotStore, selection: Selection, heading: str, height: int) -> Group:
    """The chosen models, their last events and their outliers, in `height` lines."""
    top = [_line((heading, "bold"))]
    if store.outage:
        top.append(_line((printable(store.outage), "red")))
    source, group = selection
    if group is None:
        partition = int(source) if source and source.isdecimal() else None
        if (groups := store.find_groups(partition=partition)).rows:
            status = store.status(groups.rows[0].partition)
            top.append(_line(_status(status), ("  --group NAME shows one's clusters", "dim")))
            most = max(height - len(top) - 3, 1)
            return Group(*top, group_table(groups, most=most, one_line=True))
    names = store.snapshots() if group is None else store.sources_with(group)
    models = {n: one for n in names if source in (None, n) and (one := store.shown(n, group))}
    if not models:
        absent = f"{source_label(source)} " if source else ""
        absent = absent if group is None else f"group {printable(group)} "
        return Group(*top, _line(f"Waiting for {absent and f'{absent}to have '}a first snapshot."))
    news = [*_outliers(models)[: height // 10], *_last_events(models)[: height // 4]]
    bottom = [Text(), *news] if news else []
    return Group(*top, *_clusters(models, height - len(top) - len(bottom)), *bottom)


def _clusters(models: Mapping[str, Shown], height: int) -> Iterator[RenderableType]:
    if (rows := height // len(models) - _TABLE_FRAME) >= _FEWEST_ROWS:
        for source, (snapshot, _, novel, status) in models.items():
            group = group_of(snapshot)
            name = source_label(source) + ("" if group is None else f", group {printable(group)}")
            last = f"  last record {moment(snapshot.timestamp)}"
            yield Text()
            yield _line((f"{name}  ", "bold"), _status(status), (last, "dim"))
            yield cluster_table(snapshot, most=rows, novel=novel, one_line=True)
    else:
        shown = list(models.items())[: max(height - 1, 0)]
        for source, (snapshot, _, _, status) in shown:
            name = f"{source_label(source):<14}"
            yield _line((name, "bold"), f"{summary(snapshot)}  ", _status(status))
        hint = f"{len(shown)} of {len(models)} partitions. --partition N shows one's clusters."
        yield _line((hint, "dim"))


def _status(status: Status) -> tuple[str, str]:
    return status.text, _STYLES.get(status.kind, "yellow")


def _outliers(models: Mapping[str, Shown]) -> list[Text]:
    found = [
        (o, m.snapshot.timestamp is not None) for m in models.values() for o in m.snapshot.outliers
    ]
    found.sort(key=lambda pair: -pair[0].score)
    return [_line(outlier_line(outlier, timed=timed)) for outlier, timed in found[:_MOST_OUTLIERS]]


def _last_events(models: Mapping[str, Shown]) -> list[Text]:
    events = [(source, e) for source, model in models.items() for e in model.events[:_MOST_EVENTS]]
    events.sort(key=lambda pair: pair[1].timestamp or 0, reverse=True)
    return [
        _line(
            (f"{moment(event.timestamp)}  ", "dim"),
            f"{source_label(source)}: " if len(models) > 1 else "",
            NOVEL if event.novel else "",
            (f"cluster {event.id}", colour(event.id)),
            f" {phrase(event)}",
            f": {printable(event.label)}" if event.label else "",
        )
        for source, event in events[:_MOST_EVENTS]
    ]


def _line(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def plain_lines(update: Update) -> Iterator[str]:
    """`key=value` lines: one for an event; for a snapshot one, and then one for each cluster."""
    start = f"time={moment(update.timestamp)} partition={source_of(update)}"
    if (group := group_of(update)) is not None:
        start += f" group={_quoted(printable(group, 1000))}"
    if isinstance(update, Event):
        other = "" if update.other is None else f" other={update.other}"
        yield (
            f"{start} event={update.type} cluster={update.id}{other} share={update.share:.4f} "
            f"novel={json.dumps(update.novel)} label={_quoted(printable(update.label))}"
        )
        return
    strangest = max((outlier.score for outlier in update.outliers), default=None)
    yield (
        f"{start} clusters={len(update.clusters)} vectors={update.vectors} "
        f"noise={update.noise_share:.4f}{f' outlier_score={strangest:.2f}' if strangest else ''}"
    )
    traits = Traits(update)
    for cluster in update.clusters:
        yield (
            f"{start} cluster={cluster.id} share={cluster.share:.4f} weight={cluster.weight:.1f} "
            f"radius={cluster.radius:.4g} traits={_quoted(traits.phrases(cluster))} "
            f"label={_quoted(traits.label(cluster))}"
        )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
