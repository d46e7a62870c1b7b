from contextlib import nullcontext
from itertools import islice
from typing import Annotated

import typer

from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from
from shoal.errors import ShoalError


def watch(
    config: Config = None,
    overrides: Overrides = None,
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    partition: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show only this partition.")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="Show this value of input.group_by, and not a list."),
    ] = None,
    merged: Annotated[
        bool, typer.Option("--merged", help="Show all partitions as one, as the merge has them.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="Show the last snapshots and exit.")] = False,
) -> None:
    """Show the clusters live in the terminal, or as plain lines when piped."""
    from shoal.cli.live import feed, following_activity, has_screen, new_store, show, until_stopped
    from shoal.kafka.follow import Follower
    from shoal.view.terminal import Selection

    for option, value in ("--partition", partition), ("--group", group):
        if merged and value is not None:
            raise typer.BadParameter("cannot be given with --merged", param_hint=option)
    settings = settings_from(config, overrides, brokers, input_topic, name)
    store = new_store(settings)
    with (
        until_stopped(),
        Follower(settings, "merged", ["merged_events"])
        if merged
        else Follower(settings, "snapshots", ["events"]) as follower,
        following_activity(store, settings) if has_screen() else nullcontext(),
    ):
        updates = islice(feed(store, follower), 1 if once else None)
        selection = Selection(None if partition is None else str(partition), group)
        show(store, updates, settings.group, selection)
        if group is not None and not store.sources_with(group):
            raise ShoalError(f"--group: {group!r} has no snapshot; it may have expired")
