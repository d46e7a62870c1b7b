"""Peers and `shoal` commands in processes of their own, and what they use. Linux only."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path


def ask_peer(python, module, *arguments):
    command = [python, "-m", f"tests.benchmarks.peers.{module}", *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def cpu_seconds(process):
    """Of all its threads, in user and kernel mode."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_to_end(*arguments):
    """A `shoal` command's CPU-seconds and peak memory."""
    with Command(*arguments) as command:
        megabytes = 0
        while now := command.peak_megabytes():
            megabytes = now
            time.sleep(0.05)
        return command.cpu_seconds(), megabytes


class Command:
    """`with Command("run", ...) as worker:` stops it at the end."""

    def __init__(self, *arguments, environment=None):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "shoal", *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | (environment or {}),
        )
        self._proc = Path("/proc", str(self._process.pid))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.terminate()
        _, said = self._process.communicate()
        assert self._process.returncode == 0, said

    @property
    def is_running(self):
        return self._process.poll() is None

    def wait_for_line(self, pattern):
        said = ""
        for line in self._process.stderr:
            if re.search(pattern, line):
                return
            said += line
        raise RuntimeError(f"shoal ended without saying {pattern!r}:\n{said}")

    def cpu_seconds(self):
        return cpu_seconds(self._process)

    def peak_megabytes(self):
        """Rounded up, so 0 means that it has ended."""
        found = re.search(r"VmHWM:\s*(\d+)", (self._proc / "status").read_text())
        return int(found[1]) // 1024 + 1 if found else 0
