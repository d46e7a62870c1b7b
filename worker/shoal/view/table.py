"""Clusters and groups as tables for a terminal. Every cell is `Text`, so none is read as markup."""

from collections.abc import Collection

from rich import box
from rich.table import Column, Table
from rich.text import Text

from shoal.clustering.results import Cluster, Outlier
from shoal.clustering.traits import number
from shoal.formats.messages import Merged, Snapshot
from shoal.view.cards import explained
from shoal.view.groups import GroupList
from shoal.view.text import colour, counted, kept_fields, moment, printable
from shoal.view.traits import Traits

_BAR_WIDTH = 8
NOVEL = ("novel ", "bold magenta")


def cluster_table(
    snapshot: Snapshot | Merged,
    *,
    most: int | None = None,
    novel: Collection[int] = (),
    one_line: bool = False,
) -> Table:
    """The heaviest `most` clusters, one a row."""
    shown, traits = snapshot.clusters[:most], Traits(snapshot)
    with_examples = any(example.fields for cluster in shown for example in cluster.examples)
    table = _table(
        Column("id", justify="right", no_wrap=True),
        Column("share", no_wrap=True),
        Column("weight", justify="right", no_wrap=True),
        Column("radius", justify="right", no_wrap=True),
        _words("label", one_line, ratio=2),
        *([_words("example", one_line, ratio=1)] if with_examples else []),
        caption=summary(snapshot, shown=len(shown)),
        expand=one_line,
    )
    for cluster in shown:
        bar = "█" * max(1, round(_BAR_WIDTH * cluster.share / (shown[0].share or 1)))
        table.add_row(
            Text(str(cluster.id), style=f"bold {colour(cluster.id)}"),
            Text.assemble(f"{cluster.share:6.1%} ", (bar, colour(cluster.id))),
            Text(number(cluster.weight)),
            Text(number(cluster.radius)),
            Text.assemble(NOVEL if cluster.id in novel else "", traits.label(cluster)),
            *([Text(_example(cluster))] if with_examples else []),
        )
    return table


def group_table(groups: GroupList, *, most: int, one_line: bool = False) -> Table:
    shown, total = groups.rows[:most], counted(groups.total, "group")
    table = _table(
        _words("group", one_line, ratio=1),
        *(Column(name, justify="right", no_wrap=True) for name in ("clusters", "vectors", "score")),
        _words("strangest record", one_line, ratio=2),
        caption=total if len(shown) == groups.total else f"{len(shown)} strangest of {total}",
        expand=one_line,
    )
    for row in shown:
        score = f"{row.score:,.1f}" if row.score else ""
        cells = printable(row.group), f"{row.clusters:,}", f"{row.vectors:,}", score, row.reason
        table.add_row(*map(Text, cells))
    return table


def summary(snapshot: Snapshot | Merged, *, shown: int | None = None) -> str:
    clusters = counted(len(snapshot.clusters), "cluster")
    if shown is not None and shown < len(snapshot.clusters):
        clusters = f"{shown} heaviest of {clusters}"
    return f"{clusters}, {counted(snapshot.vectors, 'vector')}, {snapshot.noise_share:.1%} noise"


def outlier_line(outlier: Outlier, *, timed: bool) -> str:
    reasons = [
        f"{name} {value}, expected {usual}"
        for name, value, usual in map(explained, outlier.reasons)
    ]
    about = "; ".join(reasons or [value for _, value in kept_fields(outlier, 80)])
    place = moment(outlier.timestamp) if timed else f"offset {outlier.offset}"
    return f"{place}  outlier, score {outlier.score:,.1f}{about and ': '}{about}"


def _table(*columns: Column, caption: str, expand: bool) -> Table:
    return Table(
        *columns,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        expand=expand,
        caption=Text(caption),
        caption_justify="left",
    )


def _words(header: str, one_line: bool, ratio: int) -> Column:
    """Text that does not fit goes on in the next line, or on one line ends in …"""
    return Column(
        header, no_wrap=one_line, overflow="ellipsis" if one_line else "fold", ratio=ratio
    )


def _example(cluster: Cluster) -> str:
    fields = kept_fields(cluster.examples[0], 80) if cluster.examples else []
    return ", ".join(value for _, value in fields)
