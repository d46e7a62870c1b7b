"""Programs that some tests need. Without one a test skips, except in CI, where it fails."""

import os
import shutil
import socket

import pytest


def skip_or_fail(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require_program(name, purpose=""):
    """The program's path."""
    return shutil.which(name) or skip_or_fail(f"{name} is not on PATH. {purpose}".strip())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
