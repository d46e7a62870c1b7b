"""A `shoal` command in a process of its own."""

import multiprocessing
import os
import re
import sys
from pathlib import Path
from types import MappingProxyType
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from shoal.cli import main
from tests.broker.topics import wait_until
from tests.rig.releases import environment
from tests.rig.traps import set_trap

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.rig.warm"])


def _enter(arguments, log, trap, variables, constants):
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if variables:
        os.execve(sys.executable, [sys.executable, "-m", "shoal", *arguments], variables)
    if trap:
        set_trap(trap)
    for name, value in constants.items():
        patch(name, value).start()
    sys.argv = ["shoal", *arguments]
    main()


def fetch(port, path):
    """The status and the text."""
    try:
        answer = build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=30)
    except HTTPError as error:
        answer = error
    with answer:
        return answer.status, answer.read().decode()


class Shoal:
    """`release` names an earlier release to run in place of this one.

    `constants` replaces some of shoal's, by their dotted names, to spare a test a long wait.
    """

    constants = MappingProxyType({})

    def __init__(self, arguments, log, trap=None, release=None):
        log.touch()
        self.trap = trap
        self._log = log
        options = arguments, log, trap, release and environment(release), dict(self.constants)
        self._process = _context.Process(target=_enter, args=options, daemon=True)
        self._process.start()

    @property
    def output(self):
        return self._log.read_text()

    @property
    def running(self):
        return self._process.is_alive()

    def signal(self, number):
        if self.running:
            os.kill(self._process.pid, number)

    def wait(self, timeout=60):
        """The exit code."""
        self._process.join(timeout)
        assert not self.running, f"still running after {timeout} s:\n{self.output}"
        return self._process.exitcode

    def stop(self):
        self._process.terminate()
        assert self.wait(10) == 0, self.output

    def kill(self):
        self._process.kill()
        self._process.join()

    def peak_memory(self):
        """In bytes."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    def wait_for_line(self, pattern):
        wait_until(lambda: re.search(pattern, self.output) or not self.running, repr(pattern))
        found = re.search(pattern, self.output)
        assert found, f"exited without saying {pattern!r}:\n{self.output}"
        return found

    def get(self, path):
        return fetch(self.wait_for_line(r"127\.0\.0\.1:(\d+)/metrics")[1], path)

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def samples(self, name, **labels):
        return [
            sample
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, **labels):
        """The sum over the series that match."""
        return sum(sample.value for sample in self.samples(name, **labels))
