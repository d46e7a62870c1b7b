import json
from pathlib import Path

import pytest

from shoal.cli.demo.runner import TOPIC
from shoal.config import load_settings
from tests.deploy.tools import DEPLOY, parse_command, run_tool


@pytest.fixture(scope="module")
def services():
    """As Compose itself validates and resolves them, which needs no Docker engine."""
    resolved = run_tool("docker-compose", "-f", DEPLOY / "compose.yaml", "config", "--format=json")
    return json.loads(resolved)["services"]


@pytest.mark.parametrize("name", ["producer", "worker", "view"])
def test_shoal_accepts_the_command_and_the_settings(services, name, monkeypatch):
    assert parse_command(services[name]["command"])
    for variable, value in services[name]["environment"].items():
        monkeypatch.setenv(variable, value)
    assert load_settings().input.topic == TOPIC
    assert load_settings().output.merged
    assert TOPIC in services["topic"]["command"]


def test_mounted_files_exist_and_ports_are_published_on_loopback_only(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {Path(mount["source"]).exists() for mount in mounts} == {True}
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
