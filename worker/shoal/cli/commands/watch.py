from itertools import islice
from typing import Annotated

import typer

from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from


def watch(
    config: Config = None,
    overrides: Overrides = None,
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    partition: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Show only this partition.")
    ] = None,
    merged: Annotated[
        bool, typer.Option("--merged", help="Show the output of `shoal merge`.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="Show the last snapshots and exit.")] = False,
) -> None:
    """Show the clusters live in the terminal, or as plain lines when piped."""
    from shoal.cli.live import feed, show, until_stopped
    from shoal.kafka.follow import Follower
    from shoal.view.store import SnapshotStore

    if merged and partition is not None:
        raise typer.BadParameter("cannot be given with --merged", param_hint="--partition")
    settings = settings_from(config, overrides, brokers, input_topic, name)
    store = SnapshotStore()
    with (
        until_stopped(),
        Follower(settings, "merged", ["merged_events"])
        if merged
        else Follower(settings, "snapshots", ["events"]) as follower,
    ):
        updates = islice(feed(store, follower), 1 if once else None)
        show(
            store,
            updates,
            settings.group,
            lambda source: partition is None or source == str(partition),
        )
