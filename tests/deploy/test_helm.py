import re

import pytest
import yaml

from shoal.config import load_settings
from tests.deploy.tools import DEPLOY, parse_command, run_tool

CHART = DEPLOY / "helm" / "shoal"
EVERYTHING = {
    "config": {
        "kafka": {"bootstrap.servers": "a:9093,b:9093", "fetch.max.bytes": 52_428_800},
        "input": {"topic": "sensors", "fields": ["rpm", "heat"]},
        "clustering": {"horizon": None},
    },
    "secretEnv": {"SHOAL_KAFKA__SASL_PASSWORD": {"name": "kafka-login", "key": "password"}},
    "secretMounts": ["kafka-ca"],
    "merge": {"enabled": True},
    "view": {"enabled": True},
    "serviceMonitor": {"enabled": True},
}


def render(values, release="a"):
    text = run_tool("helm", "template", release, CHART, "-f", "-", stdin=yaml.safe_dump(values))
    return {(doc["kind"], doc["metadata"]["name"]): doc for doc in yaml.safe_load_all(text)}


def test_the_chart_passes_lint():
    assert "0 chart(s) failed" in run_tool("helm", "lint", "--strict", CHART)


def test_by_default_there_are_only_workers():
    assert set(render({})) == {
        ("ConfigMap", "a-shoal"),
        ("Deployment", "a-shoal-worker"),
        ("Service", "a-shoal-worker"),
    }


@pytest.mark.parametrize("component", ["worker", "merge", "view"])
def test_each_pod_gets_its_settings_and_is_reached_where_it_listens(component, tmp_path):
    objects = render(EVERYTHING)
    pod = objects["Deployment", f"a-shoal-{component}"]["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    options = parse_command(container["args"])
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    ((file, text),) = objects["ConfigMap", "a-shoal"]["data"].items()
    assert str(options["config"]) == f"{mounts['config']}/{file}"
    assert set(mounts) == {volume["name"] for volume in pod["spec"]["volumes"]}

    (tmp_path / file).write_text(text)
    settings = load_settings(tmp_path / file)
    assert (settings.input.fields, settings.clustering.horizon) == (["rpm", "heat"], None)
    assert settings.kafka["fetch.max.bytes"] == "52428800"

    listens = options if component == "view" else dict(settings.http)
    (port,) = container["ports"]
    service = objects["Service", f"a-shoal-{component}"]["spec"]
    assert listens["host"] == "0.0.0.0"
    assert listens["port"] == port["containerPort"] == service["ports"][0]["port"]
    assert service["selector"].items() <= pod["metadata"]["labels"].items()
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert container[probe]["httpGet"]["port"] == port["name"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert container["env"][0]["valueFrom"]["secretKeyRef"]["name"] == "kafka-login"


def test_the_service_monitor_finds_the_workers():
    objects = render(EVERYTHING)
    monitor = objects["ServiceMonitor", "a-shoal"]["spec"]
    service = objects["Service", "a-shoal-worker"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


@pytest.mark.parametrize(
    "config",
    [{"kafka": {"sasl.password": "x"}}, {"input": {"registry": {"basic.auth.user.info": "u:x"}}}],
)
def test_a_secret_is_kept_out_of_the_config_map(config):
    with pytest.raises(AssertionError, match="pass it through secretEnv"):
        render({"config": config})


def worker_pod(values):
    return render(values)["Deployment", "a-shoal-worker"]["spec"]["template"]


def test_a_secret_is_kept_out_of_plain_variables():
    with pytest.raises(AssertionError, match="pass it through secretEnv"):
        render({"env": {"AWS_SECRET_ACCESS_KEY": "x"}})


@pytest.mark.parametrize("tag", [20270102, "20270102", "1.10"])
def test_a_tag_stays_as_it_was_written(tag):
    assert worker_pod({"image": {"tag": tag}})["spec"]["containers"][0]["image"] == f"shoal:{tag}"


def test_a_tag_that_yaml_may_have_changed_is_refused():
    with pytest.raises(AssertionError, match="put it in quotes"):
        render({"image": {"tag": 1.10}})


@pytest.mark.parametrize("release", ["1st", "my.rel", "1.shoal", "x" * 53, "1" * 48 + "--abc"])
def test_any_release_name_gives_valid_services(release):
    names = [name for kind, name in render(EVERYTHING, release) if kind == "Service"]
    assert len(names) == 3
    assert all(re.fullmatch("[a-z][-a-z0-9]{,61}[a-z0-9]", name) for name in names)


def test_pods_can_be_given_an_identity():
    role = {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/shoal"}
    values = {
        "serviceAccount": {"create": True, "annotations": role},
        "env": {"AWS_REGION": "eu-west-1", "ACCOUNT": 111122223333},
        "podLabels": {"azure.workload.identity/use": True},
    }
    pod = worker_pod(values)
    account = render(values)["ServiceAccount", pod["spec"]["serviceAccountName"]]
    assert account["metadata"]["annotations"] == role
    assert pod["metadata"]["labels"]["azure.workload.identity/use"] == "true"
    variables = {each["name"]: each["value"] for each in pod["spec"]["containers"][0]["env"]}
    assert variables == {"AWS_REGION": "eu-west-1", "ACCOUNT": "111122223333"}
    assert worker_pod({"serviceAccount": {"name": "ours"}})["spec"]["serviceAccountName"] == "ours"


def test_workers_that_merge_need_no_other_pod():
    objects = render({"config": {"output": {"merged": True}}})
    assert objects.keys() == render({}).keys()
    (text,) = objects["ConfigMap", "a-shoal"]["data"].values()
    assert yaml.safe_load(text)["output"] == {"merged": True}
