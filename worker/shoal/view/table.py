"""A snapshot as a table for a terminal. Every cell is `Text`, so nothing is read as markup."""

from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.table import Column, Table
from rich.text import Text

from shoal.clustering.results import Cluster
from shoal.formats.messages import Merged, Snapshot
from shoal.view.text import colour, counted, kept_fields, number
from shoal.view.traits import Centers, phrases

_BAR_WIDTH = 8
_MOST_TRAITS = 3


@dataclass
class _Phrases:
    """A list that breaks between its phrases, never inside one."""

    phrases: list[str]
    one_line: bool

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(max(map(len, self.phrases), default=0), len(", ".join(self.phrases)))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = self.phrases[:1]
        for phrase in self.phrases[1:]:
            if len(longer := f"{lines[-1]}, {phrase}") <= options.max_width:
                lines[-1] = longer
            else:
                lines.append(phrase)
        yield Text("\n".join(lines[:1] if self.one_line else lines))


def cluster_table(snapshot: Snapshot | Merged, *, most: int | None = None) -> Table:
    """The heaviest `most` clusters, one a row. With `most`, each row is cut to one line."""
    shown = snapshot.clusters[:most]
    traits = Centers.of(snapshot).traits(_MOST_TRAITS)
    with_examples = any(example.fields for cluster in shown for example in cluster.examples)
    one_line = most is not None
    table = Table(
        Column("id", justify="right", no_wrap=True),
        Column("share", no_wrap=True),
        Column("weight", justify="right", no_wrap=True),
        Column("radius", justify="right", no_wrap=True),
        Column("sets it apart" if len(traits) > 1 else "centre", no_wrap=one_line, ratio=2),
        *([Column("example", no_wrap=one_line, ratio=1)] if with_examples else []),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        expand=one_line,
        caption=Text(summary(snapshot, shown=len(shown))),
        caption_justify="left",
    )
    for cluster in shown:
        bar = "█" * max(1, round(_BAR_WIDTH * cluster.share / shown[0].share))
        table.add_row(
            Text(str(cluster.id), style=f"bold {colour(cluster.id)}"),
            Text.assemble(f"{cluster.share:6.1%} ", (bar, colour(cluster.id))),
            Text(number(cluster.weight)),
            Text(number(cluster.radius)),
            _Phrases(phrases(traits.get(cluster.id, [])), one_line),
            *([Text(_example(cluster))] if with_examples else []),
        )
    return table


def summary(snapshot: Snapshot | Merged, *, shown: int | None = None) -> str:
    clusters = counted(len(snapshot.clusters), "cluster")
    if shown is not None and shown < len(snapshot.clusters):
        clusters = f"{shown} heaviest of {clusters}"
    return f"{clusters}, {counted(snapshot.vectors, 'vector')}, {snapshot.noise_share:.1%} noise"


def _example(cluster: Cluster) -> str:
    fields = kept_fields(cluster.examples[0], 80) if cluster.examples else []
    return ", ".join(value for _, value in fields)
