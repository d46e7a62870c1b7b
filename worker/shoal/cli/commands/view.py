from typing import Annotated

import typer

from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from


def view(
    config: Config = None,
    overrides: Overrides = None,
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. The page has no login.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 9465,
) -> None:
    """Serve a live page of the clusters: a map, shares over time, events and outliers."""
    from shoal.cli.live import feed, following_activity, new_store, until_stopped
    from shoal.kafka.follow import Follower
    from shoal.view.server import serve_view

    settings = settings_from(config, overrides, brokers, input_topic, name)
    store = new_store(settings)
    with (
        until_stopped(),
        Follower(settings, "snapshots", ["events", "merged", "merged_events"]) as follower,
        following_activity(store, settings),
        serve_view(store, settings.name or settings.input_topic, host, port) as address,
    ):
        print(f"The view is at {address}", flush=True)
        for _ in feed(store, follower):
            pass
