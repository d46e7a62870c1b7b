"""`shoal replay` with columns for the time, the group and the text."""

import csv
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from shoal.formats.messages import Snapshot
from tests.command import shoal
from tests.records import blobs

COUNT = 600
MOMENTS = [datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(COUNT)]
ISO = [f"{moment:%Y-%m-%d %H:%M:%S}" for moment in MOMENTS]
SHUFFLED = np.random.default_rng(0).permutation(ISO).tolist()
ROWS, KINDS = blobs(COUNT)


@pytest.fixture
def replay(tmp_path):
    def run(columns, *options, code=0):
        columns = {"x": ROWS[:, 0], "y": ROWS[:, 1]} | columns
        with (file := tmp_path / "rows.csv").open("w", newline="") as out:
            csv.writer(out).writerows([columns, *zip(*columns.values(), strict=True)])
        finished = shoal("replay", file, *options)
        assert finished.code == code, finished.err
        return [*map(Snapshot.from_json, finished.out.splitlines())], finished.err

    return run


@pytest.mark.parametrize(
    "columns",
    [
        {"logged": ISO},
        {
            "logged": [
                f"{moment + timedelta(hours=2):%Y-%m-%dT%H:%M:%S}+02:00" for moment in MOMENTS
            ]
        },
        {"logged": [f"{moment:%Y/%m/%d %H:%M}" for moment in MOMENTS]},
        {"ts": [round(1000 * moment.timestamp()) for moment in MOMENTS]},
        {"born": SHUFFLED, "logged": ISO},
    ],
)
def test_an_evident_time_column_is_used_as_if_it_were_named(replay, columns):
    (last,), said = replay(columns)
    assert last.timestamp == MOMENTS[-1].timestamp()
    assert f"taking {[*columns][-1]} as the time" in said
    assert replay(columns, "--time", [*columns][-1])[0] == [last]


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"opened": ISO, "closed": ISO}, "name one of opened, closed with --time or input.time"),
        ({"date": [f"{moment:%d/%m/%Y}" for moment in MOMENTS]}, "if date holds it, as ISO 8601"),
        ({"logged": [f"{moment:%d %b %Y %H:%M}" for moment in MOMENTS]}, "if logged holds it"),
        ({"logged": [f"{moment:%m/%d/%Y %H:%M}" for moment in MOMENTS]}, "if logged holds it"),
        ({"logged": [46082 + n / 24 for n in range(COUNT)]}, "spreadsheet's count of days"),
        ({"time": [n / 10 for n in range(COUNT)]}, "if time holds it"),
    ],
)
def test_where_the_time_is_in_doubt_the_setting_is_named(replay, columns, advice):
    (last,), said = replay(columns)
    assert last.timestamp is None
    assert advice in said


def test_a_row_is_not_lost_to_a_time_column_that_nobody_asked_for(replay):
    (last,), said = replay({"logged": [*ISO[:-3], "", "soon", ISO[-1]]})
    assert (last.vectors, last.timestamp) == (COUNT, MOMENTS[-1].timestamp())
    assert "rows without a readable time: 2" in said


def test_each_group_has_a_snapshot_and_none_expires_in_a_whole_file(replay, tmp_path):
    out, due = tmp_path / "out.csv", tmp_path / "due.jsonl"
    columns = {"logged": ISO, "key": ["=early"] * 200 + ["007", "late"] * 200}
    options = ["--group-by", "key", "--assignments", out, "--snapshots", due, "--every", 200]
    last, said = replay(columns, *options)
    assert {each.group: each.vectors for each in last} == {"=early": 200, "007": 200, "late": 200}
    assert "3 groups" in said
    written = [Snapshot.from_json(line).group for line in due.read_bytes().splitlines()]
    assert written == ["=early", "007", "late", "=early", "007", "late"]
    with out.open(newline="") as file:
        assert [row["group"] for row in csv.DictReader(file)][199:202] == ["'=early", "007", "late"]

    last, said = replay(columns, "--group-by", "key", "--as-stream")
    assert {each.group for each in last} == {"007", "late"}
    assert "groups given up, by groups.idle or groups.max: 1" in said


def test_the_text_labels_the_clusters(replay):
    subjects = np.array(["Hello team, refund", "Hello team, password", "Hello team, delivery"])
    (last,), said = replay({"subject": subjects[KINDS]}, "--text", "subject")
    assert {cluster.label for cluster in last.clusters} == {"refund", "password", "delivery"}
    assert "refund" in said


@pytest.mark.parametrize("flag", ["--text", "--group-by", "--time"])
def test_a_misspelt_column_is_an_error(replay, flag):
    _, said = replay({"note": ["a"] * COUNT}, flag, "noet", code=1)
    assert "no 'noet' in the first rows, which have x, y, note" in said


def test_an_empty_column_is_not_called_absent(replay):
    _, said = replay({"note": [""] * COUNT}, "--group-by", "note", code=1)
    assert "'note' is empty in the first rows" in said
