from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from shoal.cli.options import Brokers, Config, Input, Name, Overrides, settings_from
from shoal.errors import SettingsError, ShoalError

if TYPE_CHECKING:
    from shoal.kafka.reset import Plan, Target

To = Annotated[
    str | None,
    typer.Option(
        metavar="WHERE",
        help="Where to read from: earliest, latest, committed (the group's offsets), checkpoint "
        "(where the models are), an offset, a time such as 2026-05-01T12:00 (UTC unless it has "
        "a zone), or a time ago such as 6h. The default is earliest, or checkpoint "
        "with --keep-models.",
    ),
]
KeepModels = Annotated[
    bool, typer.Option("--keep-models", help="Move the models instead of starting them again.")
]
Partitions = Annotated[
    list[int] | None,
    typer.Option("--partition", min=0, metavar="N", help="Only this one. May be repeated."),
]
Groups = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="VALUE",
        help="End only this group of input.group_by, and move no offset. May be repeated.",
    ),
]
Yes = Annotated[bool, typer.Option("--yes", help="Carry out the plan.")]


def reset(
    to: To = None,
    keep_models: KeepModels = False,
    partitions: Partitions = None,
    groups: Groups = None,
    yes: Yes = False,
    brokers: Brokers = None,
    input_topic: Input = None,
    name: Name = None,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Start the models again, or move them to an offset or time. Stop the workers first."""
    settings = settings_from(config, overrides, brokers, input_topic, name)
    if groups and (to or keep_models):
        raise SettingsError("--group: cannot be combined with --to or --keep-models")
    target = _target(to or ("checkpoint" if keep_models else "earliest"))

    from shoal.formats.shape import listed
    from shoal.kafka.connection import Connection
    from shoal.kafka.failures import as_shoal_errors
    from shoal.kafka.reader import reading
    from shoal.kafka.reset import Reset
    from shoal.kafka.reset_groups import GroupReset

    connection = Connection(settings)
    connection.partition_count(settings.input_topic)
    with as_shoal_errors(settings), reading(connection) as reader:
        if groups:
            removal = GroupReset(settings, connection, reader)
            found = removal.plan_groups(groups, partitions or ())
            lines = [f"  partition {p}: the model of {listed(own)} ends" for p, own in found]
            apply = partial(removal.apply_to_groups, found)
        else:
            job = Reset(settings, connection, reader)
            steps = job.plan(target, keep_models, partitions or ())
            lines, apply = list(map(_describe, steps)), partial(job.apply, steps)
        print(f"Plan for {settings.group}, which reads {settings.input_topic}:")
        print(*lines, sep="\n", flush=True)
        if not yes:
            raise ShoalError("nothing was changed; add --yes to carry out this plan")
        apply()
    print("Done. Start the workers again.")


def _target(text: str) -> "Target":
    from shoal.clustering.settings import parse_duration
    from shoal.kafka.reset import Place

    places: tuple[Place, ...] = get_args(Place)
    if text in places:
        return places[places.index(text)]
    if text.isdecimal():
        return int(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    with suppress(ValueError, OverflowError):
        return datetime.now(UTC) - parse_duration(text)
    raise SettingsError(f"--to: must be {', '.join(places)}, an offset, a time or a duration")


def _describe(step: "Plan") -> str:
    old, new = step.old_offset, step.checkpoint.position.next_offset
    move = f"offset {'none' if old is None else old} -> {new}"
    if not step.checkpoint.state:
        expiring = f"{len(step.expired)} clusters expire"
        expiring += f" in {len(step.groups)} groups" if step.groups else ""
        model = f"{expiring}; a new model gives ids from {step.checkpoint.position.next_id}"
    elif old is not None and new < old:
        model = f"model kept, and it learns {old - new} offsets a second time"
    else:
        model = "model kept"
    return f"  partition {step.partition}: {move}; {model}"
