from typing import Annotated

import typer


def demo(
    seconds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N seconds of the stream.")
    ] = None,
    send_to: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Only send the stream, to the topic demo-orders there.",
        ),
    ] = None,
) -> None:
    """Watch the real worker cluster a drifting stream, on an embedded broker."""
    from shoal.cli.demo.runner import run_demo, send_only
    from shoal.cli.live import until_stopped

    with until_stopped():
        if send_to:
            send_only(send_to, seconds)
        else:
            run_demo(seconds)
