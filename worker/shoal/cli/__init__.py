"""The `shoal` command. Each file in `commands/` holds the subcommand of the same name."""

import pkgutil
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from shoal.cli import commands
from shoal.cli.slips import QuietCommand, refuse_misplaced_settings
from shoal.errors import ShoalError

# Tracebacks with local variables could show secrets.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"shoal {version('shoal')}")
        raise typer.Exit


@app.callback()
def shoal(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a Kafka topic of feature vectors into a live, durable picture of its clusters."""


for module in pkgutil.iter_modules(commands.__path__):
    command = getattr(import_module(f"{commands.__name__}.{module.name}"), module.name)
    app.command(cls=QuietCommand)(command)


def main() -> None:
    try:
        refuse_misplaced_settings(sys.argv[1:])
        app(prog_name="shoal")
    except ShoalError as error:
        print(f"shoal: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"shoal: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(1)
