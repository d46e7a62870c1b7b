import traceback
from datetime import timedelta

import pytest

from shoal.config import load_settings
from shoal.config.clients import RESERVED_KAFKA_KEYS
from shoal.errors import SettingsError
from tests.command import shoal

SECRET = "hunter2-secret"
CLEAN = "input:\n  topic: features\n  fields: [größe, rpm]\nclustering:\n  horizon: 15m\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text, *overrides):
        path = tmp_path / "shoal.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path, overrides)

    return from_text


def test_the_later_source_wins(load, monkeypatch):
    text = "clustering: {horizon: 100, capacity: 10, radius: 1}"
    monkeypatch.setenv("SHOAL_CLUSTERING__HORIZON", "200")
    monkeypatch.setenv("SHOAL_CLUSTERING__CAPACITY", "20")
    clustering = load(text, "clustering.horizon=15m").clustering
    assert (clustering.radius, clustering.capacity) == (1, 20)
    assert clustering.horizon == timedelta(minutes=15)


def test_client_options_from_all_sources_are_merged(load, monkeypatch):
    monkeypatch.setenv("SHOAL_KAFKA__SASL_PASSWORD", "a: b # c")
    text = "kafka:\n  sasl: {username: 007}\n  bootstrap.servers: [a:1, b:2]\n  linger.ms: 5"
    assert load(text, "kafka.linger.ms=", "kafka.client.id=x=y").kafka == {
        "sasl.username": "007",
        "sasl.password": "a: b # c",
        "bootstrap.servers": "a:1,b:2",
        "client.id": "x=y",
    }


def features(settings):
    return {
        name: feature.model_dump(exclude_defaults=True)
        for name, feature in settings.clustering.features.items()
    }


def test_features_are_named_as_the_records_name_them(load):
    text = """
    clustering:
      features:
        Flow Bytes/s: log
        3: ignore
        parcel.weight: log
        event.kind: category
        motor: {rpm: number}
        temp: {kind: number, weight: 2, missing: [-127]}
    """
    assert features(load(text)) == {
        "Flow Bytes/s": {"kind": "log"},
        "3": {"kind": "ignore"},
        "parcel.weight": {"kind": "log"},
        "event.kind": {"kind": "category"},
        "motor.rpm": {"kind": "number"},
        "temp": {"kind": "number", "weight": 2, "missing": (-127,)},
    }


def test_features_from_all_sources_are_merged(load, monkeypatch):
    monkeypatch.setenv("SHOAL_CLUSTERING__FEATURES", "{CO2: log, Wind Speed: {weight: 3}}")
    monkeypatch.setenv("SHOAL_CLUSTERING__FEATURES__TOTAL_BYTES", "log")
    monkeypatch.setenv("SHOAL_CLUSTERING__FEATURES__motor__Rpm__WEIGHT", "2")
    settings = load(
        "clustering: {features: {temp: log, port: category}}",
        "clustering.features.temp.missing=-127,85",
        "clustering.features.temp=number",
        "clustering.features.port=",
    )
    assert features(settings) == {
        "CO2": {"kind": "log"},
        "Wind Speed": {"weight": 3},
        "total_bytes": {"kind": "log"},
        "motor.Rpm": {"weight": 2},
        "temp": {"kind": "number", "missing": (-127, 85)},
    }


@pytest.mark.parametrize("setting", ["a b.kind=logs", "a.weight=0", "a.missing=1,x"])
def test_an_impossible_feature_is_named(setting):
    with pytest.raises(SettingsError, match=f"^clustering.features.{setting.partition('=')[0]}: "):
        load_settings(None, [f"clustering.features.{setting}"])


def test_variables_that_kubernetes_injects_are_ignored(monkeypatch):
    plain = load_settings()
    for name in ["PORT", "SERVICE_HOST", "PORT_9464_TCP_ADDR", "KAFKA_PORT", "HTTP_PORT"]:
        monkeypatch.setenv(f"SHOAL_{name}", "tcp://10.0.0.1:9464")
    assert load_settings() == plain


def test_a_misspelt_variable_is_refused(monkeypatch):
    monkeypatch.setenv("SHOAL_CLUSTERING__HORIZONS", "5")
    with pytest.raises(SettingsError, match=r"horizons: no such.*mean clustering\.horizon\?"):
        load_settings()


@pytest.mark.parametrize(
    "override",
    [
        "clustering.horizon=0",
        "clustering.radius=nan",
        "clustering.cut_percentile=101",
        "clustering.horizn=5",
        "clustering=5",
        "input.format=xml",
        "input.fields=a,a",
        "input.fields=[]",
        "input.dimensions=1000000",
        "input.topic=two words",
        "output.interval=2",
        "topics.state=features",
        "http.port=65536",
        *(f"kafka.{key}=x" for key in RESERVED_KAFKA_KEYS),
        "kafka.topic.auto.offset.reset=latest",
    ],
)
def test_an_impossible_setting_exits_2_and_is_named(override):
    finished = shoal("replay", "absent.csv", "--set", "input.topic=features", "--set", override)
    assert finished.code == 2
    assert finished.err.startswith(f"shoal: {override.partition('=')[0]}: ")


@pytest.mark.parametrize(
    ("overrides", "key"),
    [
        (["input.vector=v", "input.fields=a,b"], "input.vector"),
        (["input.dimensions=3", "input.fields=a,b"], "input.dimensions"),
        (["input.format=float32", "input.keep=id"], "input.keep"),
        (["input.format=avro"], "input.registry.url"),
        (["input.topic=" + "x" * 240], "name"),
    ],
)
def test_settings_that_contradict_each_other_are_named(overrides, key):
    with pytest.raises(SettingsError, match=f"^{key}: "):
        load_settings(None, overrides)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "  \r\n\r\n"),
        f"---\n# plant\n{CLEAN}output:\nkafka:\n...\n",
        "input.topic: features\ninput.fields: größe, rpm\nclustering.horizon: '15 m'",
        '{"input": {"topic": "features", "fields": ["größe", "rpm"]}, "clustering.horizon": "15m"}',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


def test_values_are_not_reinterpreted(load):
    settings = load(
        "name: no\ninput: {topic: 2024, fields: [1.10, on]}\nclustering: {horizon: 1e4}"
    )
    assert (settings.name, settings.input.topic) == ("no", "2024")
    assert settings.input.fields == ["1.10", "on"]
    assert settings.clustering.horizon == 10_000


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.replace("  ", "\t"), "line 2.*not tabs"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN + "  horizon: 5\n", "line 6: clustering.horizon: is set twice"),
        ("- a\n- b\n", "key: value"),
        ("horizon: 5", "did you mean clustering.horizon"),
        ("a: &loop {a: *loop}", "single value"),
        ("kafka: &loop {<<: *loop}", "line 1: << must refer to other mappings"),
        ("kafka: {<<: defaults}", "line 1: << must refer to other mappings"),
        ("a: " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_broken_file_gets_its_cause(load, saved, cause):
    with pytest.raises(SettingsError, match=cause):
        load(saved)


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        (f"kafka:\n  sasl.password: *{SECRET}", []),
        (f"kafka:\n  sasl.password: '{SECRET}", []),
        (f"kafka:\n  sasl.password:{SECRET}", []),
        (f"kafka: {{sasl.password:{SECRET}}}", []),
        (f"kafka:\n  sasl.password: {SECRET}\n  acks: 1", []),
        (f"sasl.password: {SECRET}", []),
        (f"kafka:\n  bootstrap.servers: a:1\n    sasl.password {SECRET}", []),
        (f"kafka:\n  security.protocol:\n    SASL_SSL\n    sasl.password={SECRET}", []),
        (f"kafka:\n  sasl:\n    mechanism: PLAIN\n      password {SECRET}", []),
        (f"kafka:\n  sasl.password {SECRET}", []),
        (f"kafka.sasl.password {SECRET}\nname: a", []),
        (f"kafka: {{sasl.password: a,{SECRET}}}", []),
        (f"kafka: {{sasl.password: a, {SECRET}!}}", []),
        (f"kafka: {{sasl.password: a,{SECRET}: b}}", []),
        (f"{{kafka.sasl.password: a,{SECRET}}}", []),
        (f"input: {{registry: {{url: http://me:a,{SECRET}@host}}}}", []),
        ("", [f"kafka.sasl.password:{SECRET}"]),
        ("", [f"kafka.sasl.password{SECRET}"]),
        ("", [f"kafka.sasl.password{SECRET}=="]),
        ("", [f"kafka.bootstrap.servers=me:{SECRET}@host:9092"]),
        ("", [SECRET]),
        ("", [f"input.registry.basic.auth.user.info={SECRET}"]),
    ],
)
def test_errors_hold_no_secret(load, text, overrides):
    with pytest.raises(SettingsError) as raised:
        load(text, *overrides)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "arguments",
    [
        f"run --set kafka.sasl.password {SECRET}",
        f"run --set kafka.sasl.password --{SECRET}",
        f"run --set kafka.sasl.password= {SECRET}",
        f"run --set kafka.sasl.password=two {SECRET}",
        f"check kafka.sasl.password={SECRET}",
        f"check kafka.sasl.password {SECRET}",
        f"check --kafka.sasl.password={SECRET}",
        f"run -c kafka.sasl.password={SECRET}",
        f"produce input.registry.basic.auth.user.info=me:{SECRET}",
        f"SHOAL_KAFKA__SASL_PASSWORD={SECRET} run",
    ],
)
def test_a_slip_on_the_command_line_shows_no_secret(arguments):
    finished = shoal(*arguments.split())
    assert finished.code == 2
    assert "KEY=VALUE" in finished.err
    assert SECRET not in finished.out + finished.err


def test_a_secret_between_braces_may_be_followed_by_a_setting(load):
    settings = load("kafka: {sasl.password: 'a,b',sasl.username: c, ssl.key.password: d, debug: e}")
    assert list(settings.kafka.values()) == ["a,b", "c", "d", "e"]


def test_a_secret_may_look_like_settings(load):
    config = "principal=me extension_secret=a"
    assert (
        load(f"kafka.sasl.oauthbearer.config: {config}").kafka["sasl.oauthbearer.config"] == config
    )


def test_a_merge_key_brings_in_what_is_not_set_beside_it(load):
    text = """
    clustering:
      features:
        a: &heavy {kind: log, weight: 2}
        b: {weight: 3, <<: *heavy}
        c:
          <<: [{weight: 4}, *heavy]
    """
    weights = {"a": 2, "b": 3, "c": 4}
    assert features(load(text)) == {k: {"kind": "log", "weight": v} for k, v in weights.items()}


def test_printed_settings_hold_no_secret():
    secrets = [f"kafka.sasl.password={SECRET}", f"input.registry.url=http://me:{SECRET}@localhost"]
    settings = load_settings(None, secrets)
    assert SECRET not in f"{settings} {settings!r} {settings.input}"
