"""The options that commands share, and the settings that they add up to.

def run(config: Config = None, overrides: Overrides = None, brokers: Brokers = None, ...):
    settings = settings_from(config, overrides, brokers=brokers)
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from shoal.config import Settings

Config = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="A YAML file of settings.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="One setting, such as clustering.horizon=15m."),
]
Brokers = Annotated[
    str | None, typer.Option("--brokers", metavar="HOST:PORT", help="Kafka's bootstrap servers.")
]
Input = Annotated[str | None, typer.Option("--input", metavar="TOPIC", help="The input topic.")]
Name = Annotated[
    str | None,
    typer.Option(
        "--name",
        metavar="NAME",
        help="The consumer group and prefix of the output topics; by default shoal-<input>.",
    ),
]
GroupBy = Annotated[
    str | None,
    typer.Option("--group-by", metavar="FIELD", help="One model for each value of this field."),
]
Text = Annotated[
    str | None, typer.Option("--text", metavar="FIELD", help="The text that labels clusters.")
]
Time = Annotated[
    str | None, typer.Option("--time", metavar="FIELD", help="The time at which a record occurred.")
]


def settings_from(
    config: Path | None,
    overrides: list[str] | None,
    brokers: str | None = None,
    input_topic: str | None = None,
    name: str | None = None,
    *,
    group_by: str | None = None,
    text: str | None = None,
    time: str | None = None,
) -> "Settings":
    """The named flags are short forms of `--set`, and win over it."""
    from shoal.config import load_settings

    flags = {"kafka.bootstrap.servers": brokers, "input.topic": input_topic, "name": name}
    flags |= {"input.group_by": group_by, "input.text": text, "input.time": time}
    given = [f"{key}={value}" for key, value in flags.items() if value is not None]
    return load_settings(config, [*(overrides or []), *given])
