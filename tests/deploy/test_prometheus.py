"""The alerts and the dashboard, against promtool and a Prometheus that scrapes a live worker."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml

from shoal.cli.demo import orders
from shoal.monitoring.catalogue import Metrics
from tests.broker.topics import create_topic, send, wait_until
from tests.deploy.tools import DEPLOY, ROOT, run_tool
from tests.programs import free_port, require_program

FOLDER = DEPLOY / "prometheus"
ALERTS = {
    rule["alert"]: rule["expr"]
    for group in yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]
}
DASHBOARD = json.loads((DEPLOY / "grafana" / "shoal.json").read_text())
VARIABLES = {"$job": "shoal", "$partition": ".*", "$__rate_interval": "1m"}


@pytest.fixture(scope="module")
def live(broker, tmp_path_factory):
    """The addresses of a worker that has read good and bad records, and of its Prometheus."""
    program = require_program("prometheus", "The dashboard's queries are run against it.")
    folder, topic = tmp_path_factory.mktemp("prometheus"), "scraped"
    port, prometheus = free_port(), f"127.0.0.1:{free_port()}"
    job = {"job_name": "shoal", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    create_topic(broker, topic)
    worker = [sys.executable, "-m", "shoal", "run", "--brokers", broker.servers, "--input", topic]
    worker += ["--set", f"http.port={port}", "--set", "output.interval=200ms"]
    server = [program, f"--web.listen-address={prometheus}", "--config.file=prometheus.yml"]
    server += ["--storage.tsdb.path=data"]
    ticks = orders.ticks()

    def has_scraped_progress():
        send(broker, topic, [*next(ticks), *[b"{oops"] * 10])
        with suppress(URLError):
            return query(prometheus, "changes(shoal_dead_letters_total[1m]) >= 3")

    with ExitStack() as stack:
        for command in (worker, server):
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=folder)).terminate)
        wait_until(has_scraped_progress, "Prometheus to see the worker's progress", timeout=120)
        yield f"127.0.0.1:{port}", prometheus


def query(prometheus, expression):
    for variable, value in VARIABLES.items():
        expression = expression.replace(variable, value)
    with urlopen(f"http://{prometheus}/api/v1/query?{urlencode({'query': expression})}") as answer:
        return json.load(answer)["data"]["result"]


def test_the_alerts_fire_when_they_should_and_only_then():
    run_tool("promtool", "check", "config", FOLDER / "prometheus.yml")
    assert "SUCCESS" in run_tool("promtool", "test", "rules", FOLDER / "alerts_test.yml")


def test_every_alert_has_a_case_that_fires_and_advice():
    groups = yaml.safe_load((FOLDER / "alerts_test.yml").read_text())["tests"]
    cases = [case for group in groups for case in group["alert_rule_test"]]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == set(ALERTS)
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert set(re.findall(r"^\| `(Shoal\w+)`", manual, re.MULTILINE)) == set(ALERTS)


def test_every_metric_in_an_alert_or_a_panel_is_in_the_catalogue():
    text = json.dumps([ALERTS, DASHBOARD])
    used = {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"shoal_\w+", text)}
    assert used <= {definition.name for definition in Metrics().definitions}


def test_promtool_accepts_a_live_workers_metrics(live):
    with urlopen(f"http://{live[0]}/metrics") as response:
        text = response.read().decode()
    assert "shoal_vectors_total{" in text
    assert run_tool("promtool", "check", "metrics", stdin=text) == ""


def test_every_query_of_the_dashboard_gives_numbers(live):
    queries = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
    variables = [v["query"] for v in DASHBOARD["templating"]["list"] if v["type"] == "query"]
    queries += [re.sub(r"label_values\((.*), (\w+)\)", r"group by (\2) (\1)", v) for v in variables]

    def has_numbers(expression):
        return any(series["value"][1] != "NaN" for series in query(live[1], expression))

    assert [expression for expression in queries if not has_numbers(expression)] == []


def test_the_bad_records_meet_their_alerts_condition_and_the_worker_meets_none(live):
    met = {name for name, expression in ALERTS.items() if query(live[1], expression)}
    # A young model may still be unsure, which is why these two wait before they fire.
    unsure = {"ShoalModelProblem", "ShoalOutliers"}
    # The demo's stream brings new kinds of order on purpose.
    assert met - unsure - {"ShoalNovelCluster"} == {"ShoalDeadLetters"}
