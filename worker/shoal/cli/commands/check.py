from typing import Annotated

import typer

from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from


def check(
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    config: Config = None,
    overrides: Overrides = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Check for `shoal merge` instead of `shoal run`.")
    ] = False,
) -> None:
    """Try the settings, the cluster and a sample of the input; list the topics and ACLs needed."""
    settings = settings_from(config, overrides, brokers, input_topic, name)

    from shoal.kafka.check import Check
    from shoal.monitoring.logs import log_to_stderr

    log_to_stderr("WARNING")
    job = Check(settings, merge=merge)
    try:
        for finding in job.findings():
            print(f"ok: {finding}", flush=True)
    finally:  # whoever is refused needs the list most
        print("", *job.requirements(), "", sep="\n", flush=True)
    print(f"Ready for `shoal {'merge' if merge else 'run'}`.")
