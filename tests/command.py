"""The `shoal` command, run in this process so that its compiled code is loaded only once."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import pytest

from shoal.cli import main


class Finished(NamedTuple):
    code: int
    out: str
    err: str


def shoal(*arguments, stdin=b""):
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        patch.object(sys, "argv", ["shoal", *map(str, arguments)]),
        patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    return Finished(stopped.value.code, out.buffer.getvalue().decode(), err.getvalue())
