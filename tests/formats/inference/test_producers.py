"""Records as real producers write them give the measurements that went in."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal.formats.decoders import decoder_for
from shoal.formats.records import BadRecordError
from shoal.formats.sampling import Sampler
from tests.command import shoal
from tests.records import encoded, settings_with

rng = np.random.default_rng(0)
NAMES = ["temp", "hum", "pres"]
READINGS = rng.normal([20, 50, 1000], 3, (100, 3)).round(2).tolist()
EMBEDDINGS = rng.normal(0, 0.1, (100, 64)).astype("<f4").tolist()
EPOCH = 1_700_000_000


def some(high=500):
    return int(rng.integers(1, high))


def named(row):
    return dict(zip(NAMES, row, strict=True))


def in_base64(data):
    return base64.b64encode(data).decode()


def read(documents, *overrides):
    decoder = decoder_for(settings_with(*overrides).input)
    sampler, values = Sampler(decoder.settings), list(map(encoded, documents))
    for value in values:
        sampler.add(decoder.parse(value), len(value))
    inference = sampler.infer()
    return inference, decoder.decode(values, inference.shape)


def openai(*vectors):
    data = [{"object": "embedding", "index": at, "embedding": v} for at, v in enumerate(vectors)]
    return {"object": "list", "data": data, "usage": {"prompt_tokens": some(), "total": some()}}


EMBEDDING_APIS = {
    "OpenAI": openai,
    "OpenAI in base64": lambda v: openai(in_base64(np.float32(v).tobytes())),
    "OpenAI batch": lambda v: {"response": {"status_code": 200, "body": openai(v)}, "error": None},
    "float64 in base64": lambda v: {"blob": in_base64(np.float64(v).tobytes()), "tokens": some()},
    "Cohere": lambda v: {
        "embeddings": {"float": [v], "int8": [[round(x * 127) for x in v]]},
        "meta": {"billed_units": {"input_tokens": some()}},
    },
    "Ollama": lambda v: {"embeddings": [v], "total_duration": some(10**9), "load_duration": some()},
    "Bedrock": lambda v: {"embedding": v, "embeddingsByType": {"float": v}, "tokens": some()},
    "Gemini": lambda v: {"embeddings": [{"values": v}]},
    "Vertex": lambda v: {
        "predictions": [{"embeddings": {"statistics": {"token_count": some()}, "values": v}}]
    },
    "Pinecone": lambda v: {"vectors": [{"id": f"doc-{some(10**6)}", "values": v}]},
    "a bare matrix": lambda v: [v],
    "pgvector": lambda v: {"op": "c", "after": {"words": some(), "v": json.dumps(v)}},
    "a Postgres array": lambda v: {"words": some(), "v": "{" + ",".join(map(str, v)) + "}"},
    "joined by spaces": lambda v: {"words": some(), "v": " ".join(map(str, v))},
    "a body in text": lambda v: {"statusCode": 200, "body": json.dumps({"embedding": v})},
    "beside token ids": lambda v: {"input_ids": [some() for _ in range(128)], "pooled": v},
    "beside a box": lambda v: {"box": [some(), some(), some(), some()], "face": v, "p": some()},
}


@pytest.mark.parametrize("api", EMBEDDING_APIS)
def test_embeddings(api):
    _, batch = read(map(EMBEDDING_APIS[api], EMBEDDINGS))
    assert batch.vectors.tolist() == EMBEDDINGS


def test_a_response_with_several_embeddings_gives_them_all():
    inference, batch = read(openai(*part.tolist()) for part in np.array_split(EMBEDDINGS, 40))
    assert (inference.shape.vector, batch.vectors.tolist()) == ("data.*.embedding", EMBEDDINGS)


def debezium(at, row):
    source = {"pos": some(10**6), "row": at % 4, "thread": some(), "txId": some()}
    before = named(row[::-1]) if at % 2 else None
    return {"before": before, "after": {"id": at} | named(row), "source": source, "op": "u"}


def radio():
    return [{"rssi": -some(120), "snr": some() / 10} for _ in range(some(4))]


def shuffled(items):
    return [items[at] for at in rng.permutation(len(items))]


def telemetry(at, row):
    def point(value):
        return {"dataPoints": [{"timeUnixNano": str((EPOCH + at) * 10**9), "asDouble": value}]}

    metrics = [{"name": f"room.{k}", "gauge": point(v)} for k, v in named(row).items()]
    resource = {"attributes": [{"key": "process.pid", "value": {"intValue": str(some())}}]}
    return {"resourceMetrics": [{"resource": resource, "scopeMetrics": [{"metrics": metrics}]}]}


PRODUCERS = {
    "Debezium": debezium,
    "Debezium with its schema": lambda at, row: {
        "schema": {"type": "struct", "fields": [{"field": "a", "version": 1, "default": 0}] * 2},
        "payload": debezium(at, row),
    },
    "Debezium, flattened": lambda at, row: named(row) | {"__pos": some(), "__op": "c"},
    "Debezium for MongoDB": lambda at, row: debezium(at, row) | {"after": json.dumps(named(row))},
    "Maxwell": lambda at, row: {"database": "d", "xoffset": some(), "data": named(row)},
    "Canal": lambda at, row: {
        "database": "d",
        "data": [named(map(str, row))],
        "sqlType": named([8, 8, 8]),
    },
    "DynamoDB": lambda at, row: {
        "dynamodb": {
            "Keys": {"k": {"N": str(some())}},
            "NewImage": named({"N": str(value)} for value in row) | {"id": {"N": str(some())}},
            "SizeBytes": some(),
        }
    },
    "CloudEvents": lambda at, row: {"specversion": "1.0", "retries": some(), "data": named(row)},
    "CloudEvents in base64": lambda at, row: {
        "specversion": "1.0",
        "data_base64": in_base64(encoded(named(row))),
    },
    "Sparkplug": lambda at, row: {
        "seq": at,
        "metrics": shuffled(
            [{"dataType": 9, "name": k, "alias": 1, "value": v} for k, v in named(row).items()]
        ),
    },
    "Sparkplug by alias": lambda at, row: {
        "metrics": shuffled([{"alias": k, "doubleValue": v} for k, v in enumerate(row)])
    },
    "SenML": lambda at, row: [
        {"bn": f"urn:dev:{at % 3}:", "bt": EPOCH + at},
        *({"n": k, "u": "Cel", "v": v} for k, v in named(row).items()),
    ],
    "names under any key": lambda at, row: {
        "values": shuffled([{"point": k, "q": 192, "v": v} for k, v in named(row).items()])
    },
    "OpenTelemetry": telemetry,
    "Telegraf": lambda at, row: {"fields": named(row), "tags": {"cpu": str(some(8))}},
    "The Things Stack": lambda at, row: {
        "uplink_message": {
            "f_cnt": some(),
            "frm_payload": "AQID",
            "decoded_payload": named(row),
            "rx_metadata": radio(),
            "settings": {"frequency": "868100000", "spreading_factor": some(12)},
        }
    },
    "ChirpStack": lambda at, row: {"dr": some(6), "object": named(row), "rxInfo": radio()},
    "quoted": lambda at, row: named(map(str, row)) | {"zone": f"0{some()}", "version": "1.2"},
    "quoted codes": lambda at, row: named(row) | {"area": str(90_000 + some())},
    "a fixed array": lambda at, row: named(row) | {"range": [0, 100]},
    "a moving position": lambda at, row: named(row) | {"location": [some() / 9, some() / 9]},
    "an array among readings": lambda at, row: {"temp": row[0], "axes": row[1:]},
    "an order": lambda at, row: (
        named(row) | {"lines": [{"name": f"p{some(20)}", "qty": some()} for _ in range(some(4))]}
    ),
    "a vector among readings": lambda at, row: {"temp": row[0], "wind_vector": row[1:]},
    "data beside a reading": lambda at, row: {"table": row[0], "data": named(row) | {"temp": None}},
    "before and after": lambda at, row: {
        "before": {"a": row[0]},
        "after": {"a": row[1], "b": row[2]},
    },
    "a numbered sensor": lambda at, row: (
        named(row)
        | {
            "sensor": at % 4,
            "bytes": 10**6 * (at % 4) + 99 * at + some(300),
            "recv": 1.7e12 + some(),
        }
    ),
    "parts": lambda at, row: {"phases": [{"volts": value} for value in row]},
}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_readings(producer):
    inference, batch = read(PRODUCERS[producer](at, row) for at, row in enumerate(READINGS))
    assert sorted(batch.vectors.T.tolist()) == sorted(np.transpose(READINGS).tolist()), inference


FLOWS = {
    "Zeek": (
        ["duration", "orig_bytes", "resp_pkts"],
        lambda at: {"ts": EPOCH + at / 7, "id.orig_p": some(), "id.resp_p": 443, "ip_proto": 6},
    ),
    "NetFlow": (
        ["IN_BYTES", "IN_PKTS", "MIN_TTL"],
        lambda at: (
            {"FIRST_SWITCHED": 50 * at + some(), "L4_SRC_PORT": some(), "PROTOCOL": 17}
            | {"TCP_FLAGS": some(), "SRC_AS": some(), "INPUT_SNMP": 3, "dstport": 53, "SRC_TOS": 0}
        ),
    ),
    "retail": (
        ["Quantity", "UnitPrice", "items_per_order"],
        lambda at: (
            {"InvoiceNo": 536_365 + at // 9, "Article": some() if at % 9 else "85123A"}
            | {"customerid": some(), "Store": some(), "policy_number": 10**6 + some()}
        ),
    ),
}


@pytest.mark.parametrize("table", FLOWS)
def test_codes_beside_whole_readings(table):
    names, others = FLOWS[table]
    inference, _ = read(others(at) | {name: some() for name in names} for at in range(100))
    assert list(inference.shape.fields) == names


def measurement(at, row, kinds=("cpu", "mem", "disk")):
    kind = kinds[at % len(kinds)]
    return {"host": f"h{at % 7}", "name": kind, "fields": {f"{kind}_{k}": row[k] for k in (0, 1)}}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (measurement, "input.where.name, which is one of cpu, mem, disk"),
        (lambda at, row: measurement(at, row, ["a", "a", "b"]), "input.where.name"),
        (lambda at, row: measurement(at, row, "abcdefghijklmn"), "input.where.name"),
        (lambda at, row: {f"kind{at % 3}": row[0]}, "share few.*input.where"),
        (lambda at, row: {"metric": NAMES[at % 3], "value": row[at % 3]}, "input.where.metric"),
        (lambda at, row: {"embedding": f"[{row[0]}{' 0.1' * 20} ... 2]", "n": some()}, "embedding"),
        (lambda at, row: {"embedding": None, "tokens": some()}, "embedding is empty"),
        (lambda at, row: {"wave": EMBEDDINGS[at][: 20 + at % 9], "p": some()}, "wave varies"),
        (lambda at, row: named(f"{v} C" for v in row) | {"volts": some()}, "temp, hum, pres.*unit"),
        (lambda at, row: {"volts": some(), "log": [named(row)] * some(5)}, "log.0.temp"),
        (lambda at, row: {"values": row[: 1 + at % 3], "interval": 10}, "values varies"),
        (lambda at, row: {"note": "hello", "n": at}, r"note \(text\); n \(a counter\)"),
        (lambda at, row: {"data": "AQID", "dr": some(), "rxInfo": radio()}, "envelope"),
    ],
)
def test_it_stops_and_says_what_it_saw(make, message):
    with pytest.raises(BadRecordError, match=message):
        read(make(at, row) for at, row in enumerate(READINGS))


def test_one_kind_is_picked():
    documents = [measurement(at, row) for at, row in enumerate(READINGS)]
    _, batch = read(documents, "input.where.name=mem")
    assert (batch.vectors.tolist(), batch.skipped) == ([r[:2] for r in READINGS[1::3]], 67)


def test_a_rare_second_kind_is_mentioned():
    inference, batch = read(measurement(at, r, "aaaaaaaaab") for at, r in enumerate(READINGS))
    assert (len(batch.sources), "input.where.name" in str(inference)) == (90, True)


def with_features(documents, features, *overrides):
    return read(documents, f"clustering.features={features}", *overrides)


def test_listed_fields_are_used_or_not_as_listed():
    documents = [{"a": 1.5, "b": {"c": 2.5}, "port": 80, "seq": 7, "on": True, "mode": "idle"}]
    features = "{b: ignore, port: category, seq: {weight: 2}, on: number, mode: category}"
    inference, batch = with_features(documents, features)
    assert inference.shape.fields == ("a", "port", "seq", "on", "mode")
    assert (inference.left_out, inference.complaint) == ({"b.c": "ignored"}, None)
    assert batch.vectors.tolist() == [[1.5, 0, 7, 1, 0]]
    assert {at: list(v) for at, v in batch.categories.items()} == {1: ["80"], 4: ["idle"]}


@pytest.mark.parametrize("name", ["k", "1"])
def test_a_category_has_one_spelling(name):
    documents = [{"x": 1, "k": k, "y": 2} for k in (6, 6.0, "6", True, None, "a", 2**60 + 1)]
    _, batch = with_features(documents, f"{{{name}: category}}", "input.fields=x,k,y")
    assert list(batch.categories[1]) == ["6", "6", "6", "true", None, "a", str(2**60 + 1)]
    assert batch.vectors.tolist() == [[1, 0, 2]] * 7


def test_categories_alone_and_in_arrays():
    _, batch = with_features([{"k": "a"}, {"k": "b"}], "{k: category}")
    assert (batch.vectors.tolist(), list(batch.categories[0])) == ([[0], [0]], ["a", "b"])
    _, batch = with_features([[1, 2, float("nan")]], "{1: category, 2: ignore}")
    assert (batch.vectors.tolist(), list(batch.categories[1])) == ([[1, 0, 0]], ["2"])


def test_a_category_beside_an_embedding_loses_neither():
    _, batch = with_features(
        [{"embedding": v, "lang": "en"} for v in EMBEDDINGS], "{lang: category}"
    )
    assert (batch.vectors[:, :64].tolist(), list(batch.categories)) == (EMBEDDINGS, [64])


def test_ignored_fields_reject_no_record():
    _, batch = with_features([{"x": 1, "y": "?"}], "{y: ignore, z: ignore}", "input.fields=x,y,z")
    assert batch.vectors.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("kind", ["log", "ignore"])
def test_a_misspelt_feature_is_named(kind):
    inference, _ = with_features(map(named, READINGS), f"{{tmep: {kind}}}")
    assert "no tmep in the first records, which have" in inference.complaint
    assert inference.complaint.count("tmep") == 1


def test_replay_reads_lists_and_refuses_a_misspelt_feature(tmp_path):
    file = tmp_path / "records.jsonl"
    file.write_bytes(b"\n".join(encoded([{"v": v}]) for v in EMBEDDINGS))
    assert json.loads(shoal("replay", file, "--set", "input.vector=*.v").out)["vectors"] == 100
    finished = shoal("replay", file, "--set", "clustering.features.w=ignore")
    assert (finished.code, "clustering.features: no w in" in finished.err) == (1, True)


KEYS = st.sampled_from(["a", "b", "0", "name", "value", "embedding", "after", "op", "id", "c.d"])
DOCUMENTS = st.recursive(
    st.floats(-9, 9) | st.integers(0, 3) | st.none() | KEYS | st.just("1.5"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(KEYS, inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(DOCUMENTS)
def test_the_shape_of_any_record_reads_that_record(document):
    try:
        inference, batch = read([document] * 2)
    except BadRecordError:
        return
    if "*" not in inference.shape.vector:  # where the other items may be of another length
        assert not batch.rejects, inference
        assert not np.ma.is_masked(batch.vectors), inference
