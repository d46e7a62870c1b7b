"""A snapshot as a table for a terminal. Every cell is `Text`, so nothing is read as markup."""

import colorsys

from rich import box
from rich.table import Column, Table
from rich.text import Text

from shoal.clustering.results import Cluster
from shoal.formats.messages import Merged, Snapshot
from shoal.view.text import counted, kept_fields, number
from shoal.view.traits import Centers, Trait

_BAR_WIDTH = 8
_MOST_TRAITS = 3
_WEAKEST_TRAIT = 0.25  # of a cluster's strongest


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
            Text(describe(traits.get(cluster.id, []))),
            *([Text(_example(cluster))] if with_examples else []),
        )
    return table


def summary(snapshot: Snapshot | Merged, *, shown: int | None = None) -> str:
    clusters = counted(len(snapshot.clusters), "cluster")
    if shown is not None and shown < len(snapshot.clusters):
        clusters = f"{shown} heaviest of {clusters}"
    return f"{clusters}, {counted(snapshot.vectors, 'vector')}, {snapshot.noise_share:.1%} noise"


def describe(traits: list[Trait]) -> str:
    """For example `amount ↑ 912, items ↓ 1.2`: higher or lower than in the other clusters."""
    return ", ".join(
        f"{trait.name} {'↑' if trait.contrast > 0 else '↓' if trait.contrast < 0 else '='} "
        f"{trait.value}"
        for trait in traits
        if abs(trait.contrast) >= _WEAKEST_TRAIT * abs(traits[0].contrast)
    )


def colour(cluster_id: int) -> str:
    """Hues a golden angle apart, so that ids close in number differ most."""
    hue = (212 + 137.508 * cluster_id) % 360 / 360
    lightness = (0.54, 0.44, 0.62)[cluster_id % 3]
    channels = colorsys.hls_to_rgb(hue, lightness, 0.58)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _example(cluster: Cluster) -> str:
    fields = kept_fields(cluster.examples[0], 80) if cluster.examples else []
    return ", ".join(value for _, value in fields)
