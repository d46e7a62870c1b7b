import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal.config import InputSettings
from shoal.formats.decoders import Decoder, decoder_for
from shoal.formats.decoders import json as json_decoder
from shoal.formats.records import MAX_NESTING, MAX_RECORD_BYTES
from shoal.formats.shape import Shape
from tests.records import encoded

BARE, AT_PATH, NAMED = Shape(2), Shape(2, "a.v"), Shape(3, fields=("x", "y", "a.z"))
GOOD = {BARE: b"[1,2]", AT_PATH: b'{"a":{"v":[1,2]}}', NAMED: b'{"x":1,"y":2,"a":{"z":3}}'}


@pytest.fixture(autouse=True, scope="module", params=["short", "long", "without simdjson"])
def shortcut(request):
    """Long arrays take another shortcut, which these short ones must also pass."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "short":
            patch.setattr(json_decoder, "SHORT_ARRAY", 0)
        if request.param == "without simdjson":
            patch.setattr(json_decoder, "json_arrays", None)
        yield


class FullParse(Decoder):
    parse = json_decoder.JsonDecoder.parse


def decode(values, shape, **options):
    return decoder_for(InputSettings(**options)).decode(list(map(encoded, values)), shape)


def nested(depth):
    return b'{"b":' * depth + b"0" + b"}" * depth


@pytest.mark.parametrize(
    ("shape", "value", "vector"),
    [
        (BARE, b" [ 1e2 , -0.5 ]\r\n", [100, -0.5]),
        (BARE, b"\xef\xbb\xbf[1,2]", [1, 2]),
        (BARE, b"[100000000000000000000,18446744073709551615]", [1e20, 2.0**64]),
        (BARE, b"\0\0\0\0\7[1,2]", [1, 2]),
        (AT_PATH, {"text": "[[ {", "tags": [[1]], "a": {"v": [3, 4]}}, [3, 4]),
        (AT_PATH, {"a.v": [3, 4]}, [3, 4]),
        (NAMED, {"a": {"z": 3}, "y": 2, "x": 1, "more": "text"}, [1, 2, 3]),
        (NAMED, {"x": 1, "y": 2, "a.z": 3}, [1, 2, 3]),
        (NAMED, {"x": 1, "y": None, "a": {"z": 3}}, [1, None, 3]),
        (NAMED, {"x": 1, "y": 2}, [1, 2, None]),
        (Shape(2, fields=("v.2", "v.0")), {"v": [1, 2, 3]}, [3, 1]),
        (Shape(2, fields=('in"', "b")), {'in"': 1, "b": 2}, [1, 2]),
        (Shape(1, fields=("x",)), {"x": 7}, [7]),
        (NAMED, {"x": "1.5", "y": " -2e1", "a": '{"z": 3}'}, [1.5, -20, 3]),
        *(
            (NAMED, b'{"x":1,"y":%b,"a":{"z":3}}' % cell, [1, None, 3])
            for cell in b'NaN -Infinity nan inf 1e999 1e200 "NaN" "" "ERR" false [2] {}'.split()
        ),
        (NAMED, b'{"x":1,"y":2,"a":{"z":3},"b":[NaN,1e999,"\\ud83d","a\nb"]}', [1, 2, 3]),
        (AT_PATH, b'{"score":NaN,"a":{"v":[3,4]}}', [3, 4]),
        (NAMED, b'{"x":0,"y":2,"a":{"z":0,"z":3},"x":1}', [1, 2, 3]),
        (AT_PATH, b'{"a":{"v":[1,2],"v":[3,4]}}', [3, 4]),
        (AT_PATH, b'{"a":{"v":[1,2]},"\\u0061":{"v":[3,4]}}', [3, 4]),
        *(
            (AT_PATH, {"a": {"v": array}}, [3, 4])
            for array in ("[3,4]", "{3,4}", "[3. 4.]", ["3", "4.0"], "AABAQAAAgEA=")
        ),
    ],
)
def test_reads(shape, value, vector):
    assert decode([value], shape).vectors.tolist() == [vector]


@pytest.mark.parametrize(
    ("shape", "value", "reason"),
    [
        (BARE, b"", "malformed"),
        (BARE, b"{oops", "malformed"),
        (BARE, b"[1,NaN]", "out_of_range"),
        (BARE, b"[1,2],[3,4]", "malformed"),
        (BARE, b"[1,2", "malformed"),
        (BARE, b'["\xff",2]', "malformed"),
        (BARE, b"[1]", "wrong_dimensions"),
        (BARE, b"[[1,2]]", "wrong_dimensions"),
        (BARE, b"[[1],[2]]", "not_a_number"),
        (BARE, b"[1,null]", "not_a_number"),
        (BARE, b"[1,true]", "not_a_number"),
        (BARE, b'[1,"two"]', "not_a_number"),
        (BARE, b"[1,1e999]", "out_of_range"),
        (BARE, b"[1,-1e200]", "out_of_range"),
        (BARE, b"7", "no_vector"),
        pytest.param(BARE, b"[" * 1_000_000, "too_deep", id="deep"),
        pytest.param(BARE, b"[1,2]" + b" " * MAX_RECORD_BYTES, "too_large", id="large"),
        (AT_PATH, {"a": {"v": [[1, 2], []]}}, "not_a_number"),
        (AT_PATH, {"a": {"w": [1, 2]}}, "no_vector"),
        (AT_PATH, {"a": {"v": [1, None]}}, "not_a_number"),
        (AT_PATH, {"a": {"v": [1, 2, 3]}}, "wrong_dimensions"),
        (NAMED, {"x": 1}, "missing_fields"),
        (NAMED, [1, 2, 3], "missing_fields"),
        (NAMED, {"x": "low", "y": "high", "a": {"z": 3}}, "missing_fields"),
        (NAMED, b'{"x": 1, "y": Nancy, "a": {"z": 3}}', "malformed"),
    ],
)
def test_rejects_and_leaves_the_neighbours_alone(shape, value, reason):
    batch = decode([GOOD[shape], value, GOOD[shape]], shape)
    assert {at: error.reason for at, error in batch.rejects.items()} == {1: reason}
    assert batch.sources.tolist() == [0, 2]
    assert batch.vectors.tolist() == [[1, 2, 3][: shape.dimensions]] * 2


@pytest.mark.parametrize(
    "pair",
    [
        (b"[1]", b"[2,3,4]"),
        (b"[1,2", b"[3,4]]"),
        (b"[1,2,1e200,3]", b"[]"),
        (b"1,[2]", b"[3],4"),
        (b"[1],2]", b"[[3,4]"),
        (b'["]', b'["]'),
    ],
)
def test_bad_records_do_not_make_up_for_each_other(pair):
    batch = decode([GOOD[BARE], *pair], BARE)
    assert (batch.vectors.tolist(), sorted(batch.rejects)) == ([[1, 2]], [1, 2])


@pytest.mark.parametrize("shape", [AT_PATH, NAMED])
def test_nesting_is_allowed_up_to_the_limit(shape):
    values = [b'{"b":%b,%b' % (nested(MAX_NESTING - less), GOOD[shape][1:]) for less in (1, 0)]
    assert {at: e.reason for at, e in decode(values, shape).rejects.items()} == {1: "too_deep"}


@pytest.mark.parametrize("shape", [AT_PATH, NAMED])
def test_event_times_and_kept_fields(shape):
    good = json.loads(GOOD[shape])
    values = [
        good | {"at": "2024-01-01T01:00:00+01:00", "who": {"name": "Ana", "tags": ["x"]}},
        good | {"at": "yesterday"},
        good,
    ]
    batch = decode(values, shape, time="at", keep=["who.name", "who.tags"])
    assert batch.rejects[1].reason == "bad_time"
    np.testing.assert_array_equal(batch.times, [1_704_067_200, math.nan])
    assert batch.kept(0) == {"who.name": "Ana", "who.tags": ["x"]}
    assert batch.kept(2) == {"who.name": None, "who.tags": None}


def test_each_item_of_a_list_is_a_vector():
    values = [{"a": [[1, 2]]}, {"a": [[3, 4], [5, 6]]}, {"a": [[7, 8], [9]]}, {"a": []}]
    batch = decode(values, Shape(2, "a.*"))
    assert (batch.vectors.tolist(), batch.sources.tolist()) == ([[1, 2], [3, 4], [5, 6]], [0, 1, 1])
    assert sorted(batch.rejects) == [2, 3]


@pytest.mark.parametrize("shape", [AT_PATH, NAMED])
def test_records_of_other_kinds_are_skipped_whatever_they_hold(shape):
    good = json.loads(GOOD[shape])
    values = [good | {"k": 6.0}, good | {"k": 7}, {"k": 8}, good, good | {"k": "6", "at": 1}, b"{"]
    batch = decode([*values, good | {"at": "never"}], shape, where={"k": ["6"]}, time="at")
    assert (batch.sources.tolist(), batch.skipped, list(batch.rejects)) == ([0, 4], 4, [5])


def test_a_feature_that_is_also_the_time_or_kept_may_be_absent():
    batch = decode([{"a": 1, "b": 2}], Shape(3, fields=("a", "b", "c")), time="c", keep=["c"])
    assert (batch.rejects, batch.kept(0)) == ({}, {"c": None})


NUMBERS = st.floats() | st.integers(-(2**70), 2**70)
DOCUMENTS = st.recursive(
    NUMBERS | st.none() | st.booleans() | st.text('[]{}":\\', max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("avxyz"), inner),
    max_leaves=6,
)
NEARLY_GOOD = st.builds(
    lambda x, y, v, z: {"x": x, "y": y, "a": {"v": v, "z": z}},
    NUMBERS,
    NUMBERS | DOCUMENTS,
    st.lists(NUMBERS | DOCUMENTS, min_size=2, max_size=2),
    NUMBERS | DOCUMENTS,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(DOCUMENTS | NEARLY_GOOD | st.lists(NUMBERS, min_size=2, max_size=2), max_size=4))
def test_the_shortcuts_agree_with_a_full_parse(documents):
    decoder = decoder_for(InputSettings())
    values = [json.dumps(document).encode() for document in documents]
    for shape in [*GOOD, Shape(2, "a.v.*"), Shape(2, "*.v")]:
        fast, full = decoder.decode(values, shape), FullParse(InputSettings()).decode(values, shape)
        assert fast.sources.tolist() == full.sources.tolist()
        assert fast.vectors.tolist() == full.vectors.tolist()
