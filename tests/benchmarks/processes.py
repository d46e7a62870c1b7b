"""Peers and `shoal` commands in processes of their own, and what they use. Linux only."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path


def ask_peer(python, module, *arguments):
    command = [python, "-m", f"tests.benchmarks.peers.{module}", *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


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
        """Of all its threads, in user and kernel mode."""
        fields = (self._proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", (self._proc / "status").read_text())[1]) // 1024
