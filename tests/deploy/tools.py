import subprocess
from pathlib import Path

import typer

from shoal.cli import app
from tests.programs import require_program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def run_tool(name, *arguments, stdin=None):
    """Its output. It must succeed."""
    command = [require_program(name, "It checks the files in deploy/."), *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def parse_command(arguments):
    """The options of a shoal command line, which must be valid."""
    name, *options = arguments
    return typer.main.get_command(app).commands[name].make_context(name, options).params
