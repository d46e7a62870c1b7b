"""Installed outside the checkout, with only its declared dependencies, `shoal demo` works."""

import os
import pty
import re
import shutil
import subprocess
import venv
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.programs import require_program

ROOT = Path(__file__).parents[1]
ADDRESS = r"http://127\.0\.0\.1:\d+"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, with_pip=True)
    return folder


@pytest.fixture
def source(tmp_path):
    """The files that the image is built from."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "worker", folder / "worker", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def pip(environment, *arguments):
    subprocess.run([environment / "bin" / "pip", "-q", *arguments], check=True)


def install(environment, package):
    pip(environment, "uninstall", "-y", "shoal")
    pip(environment, "install", "--no-compile", "-c", ROOT / "constraints.txt", package)


def demo(environment, seconds, **options):
    command = [environment / "bin" / "shoal", "demo", "--seconds", str(seconds)]
    return subprocess.Popen(command, cwd=environment, **options)


def test_from_a_wheel_without_a_terminal(environment, source, tmp_path):
    pip(environment, "wheel", "--no-deps", "-w", tmp_path, source)
    install(environment, *tmp_path.glob("shoal-*.whl"))
    shutil.rmtree(source)
    with demo(environment, 10, stdout=subprocess.PIPE, text=True) as process:
        with urlopen(re.search(ADDRESS, process.stdout.readline())[0]) as page:
            assert b"What sets it apart" in page.read()
        output = process.stdout.read()
    assert process.returncode == 0
    clusters, vectors = re.findall(r"clusters=(\d+) vectors=(\d+)", output)[-1]
    assert int(clusters) >= 4
    assert int(vectors) == 25_000
    assert re.search(r'partition=merged event=born .* label=".*half price', output)
    assert re.search(r"partition=merged clusters=.* outlier_score=", output)
    assert "\x1b" not in output


def test_from_a_git_url_in_a_terminal(environment, source):
    git = [require_program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=-"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test", "--no-gpg-sign"]):
        subprocess.run([*git, *step], check=True)
    install(environment, f"git+{source.as_uri()}")
    shutil.rmtree(source)
    screen, terminal = pty.openpty()
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "30"}
    output = b""
    with demo(environment, 2, stdout=terminal, env=variables) as process:
        os.close(terminal)
        with suppress(OSError):  # how Linux reports that the other side has closed
            while chunk := os.read(screen, 65_536):
                output += chunk
    os.close(screen)
    assert process.returncode == 0
    last_frame = output.decode().rpartition("Made-up orders")[2]
    assert re.search(ADDRESS, last_frame)
    assert "5,000 vectors" in last_frame
