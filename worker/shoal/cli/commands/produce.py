from typing import TYPE_CHECKING, Annotated

import typer

from shoal.cli.options import Brokers, Config, Input, Overrides, settings_from
from shoal.cli.reading import Decimal, Encoding, File, Header, Reading
from shoal.errors import InputError, SettingsError

if TYPE_CHECKING:
    from shoal.config import InputSettings


def produce(
    file: File,
    config: Config = None,
    overrides: Overrides = None,
    brokers: Brokers = None,
    input_topic: Input = None,
    key: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that gives each record's key.")
    ] = None,
    pack: Annotated[
        int, typer.Option(min=1, metavar="N", help="Vectors per float32 or float64 record.")
    ] = 1,
    create: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Create the topic, if missing, with N partitions."),
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    header: Header = None,
) -> None:
    """Send a file's rows to the input topic, in the configured format."""
    from shoal.formats.encoders import RowEncoder
    from shoal.formats.files import FileOptions, open_rows
    from shoal.formats.paths import lookup
    from shoal.formats.records import BadRecordError
    from shoal.kafka.registry import SchemaRegistry
    from shoal.kafka.sender import Sender
    from shoal.view.text import counted

    settings = settings_from(config, overrides, brokers, input_topic)
    topic = settings.input_topic
    key = key or settings.input.group_path  # Each group must stay in one partition.
    if settings.input.group_by and not key:
        raise SettingsError("--key: must name the group's column, since input.group_by is `key`")
    _check_packing(settings.input, pack, key)
    registry = SchemaRegistry(settings.input) if settings.input.registry else None
    with open_rows(file, FileOptions(encoding, decimal, header)) as rows:
        encoder = RowEncoder(rows, settings, registry, pack)
        source = encoder.file
        if key and not source.has_value(key):
            raise InputError(f"--key: no {key!r} in the first rows")
        reading = Reading(source)
        sender = Sender(settings, create)
        try:
            for block, batch in reading.batches("sending"):
                rows_at = range(len(block))
                documents = block.documents(rows_at, source.settings, source.shape) if key else []
                for position, value in encoder.records(block, batch):
                    name = lookup(documents[position], key) if key else None
                    try:
                        sender.send(value, None if name is None else str(name).encode())
                    except BadRecordError as error:
                        if pack > 1 and position not in batch.rejects:
                            raise SettingsError(f"--pack: {error.detail}") from None
                        batch.rejects.setdefault(position, error)
                    else:
                        if position in batch.rejects:
                            reading.sent_anyway.add(position)
        finally:
            reading.say(f"sent {counted(sender.finish(), 'record')} to {topic}")
    reading.sum_up()


def _check_packing(settings: "InputSettings", pack: int, key: str | None) -> None:
    if pack > 1 and settings.format not in ("float32", "float64"):
        raise SettingsError("--pack: needs input.format float32 or float64")
    if pack > 1 and settings.dimensions is None:
        raise SettingsError("--pack: needs input.dimensions, which the worker must be given too")
    if pack > 1 and key:
        raise SettingsError("--key: a packed record holds many rows, and so has no one key")
