import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shoal.formats.messages import Assignment, Snapshot
from tests.command import shoal
from tests.records import blobs

MODES = pytest.mark.parametrize("mode", [[], ["--as-stream"]], ids=["whole", "stream"])


def write(path, columns):
    """The type of file follows from the name. In JSON, `a.b` is nested."""
    rows = list(zip(*columns.values(), strict=True))
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    elif path.suffix == ".npy":
        np.save(path, np.array(rows, float))
    elif path.suffix == ".jsonl":
        documents = [dict(zip(columns, row, strict=True)) for row in rows]
        for document in documents:
            if (value := document.pop("known.z", None)) is not None:
                document["known"] = {"z": value}
        path.write_text("\n".join(map(json.dumps, documents)))
    else:
        cells = [["" if cell is None else str(cell) for cell in row] for row in [columns, *rows]]
        path.write_text("\n".join(map(",".join, cells)))
    return path


def sample(count=900):
    rows, classes = blobs(count)
    return {"x": rows[:, 0].tolist(), "y": rows[:, 1].tolist()}, classes.tolist()


def replayed(*arguments):
    finished = shoal("replay", *arguments)
    assert finished.code == 0, finished.err
    return finished


def measure(name, finished):
    return float(re.search(rf"^  {name} (\S+)", finished.err, re.MULTILINE)[1])


def read_assignments(path):
    return list(map(Assignment.from_json, path.read_bytes().splitlines()))


@MODES
@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_the_result_is_that_of_a_file_without_the_column(tmp_path, suffix, mode):
    readings, classes = sample()
    file, out = tmp_path / f"rows{suffix}", tmp_path / "out.jsonl"
    plain = replayed(write(file, readings), "--assignments", out, *mode)
    plain_assignments = out.read_bytes()

    write(file, {"known.z": [each + 0.5 for each in classes], **readings})
    assert "known.z" in Snapshot.from_json(replayed(file).out).features
    judged = replayed(file, "--truth", "known.z", "--assignments", out, *mode)
    assert (judged.out, out.read_bytes()) == (plain.out, plain_assignments)
    assert "leaving out known.z (the truth)" in judged.err
    assert "(3 classes;" in judged.err
    assert measure("ARI", judged) > 0.7
    assert "precision" not in judged.err
    assert replayed(file, "--truth", "known.z", *mode) == judged


@MODES
def test_a_column_of_an_array_is_ignored_in_place(tmp_path, mode):
    readings, classes = sample()
    labels = [None, *(1000 * each for each in classes[1:])]
    file, out = write(tmp_path / "rows.npy", {"z": labels, **readings}), tmp_path / "out.jsonl"
    judged = replayed(file, "--truth", "0", "--assignments", out, *mode)
    with_truth = [each.cluster for each in read_assignments(out)]
    assert {cluster.center[0] for cluster in Snapshot.from_json(judged.out).clusters} == {None}
    assert "left out: 1 row with no value" in judged.err
    replayed(write(file, readings), "--assignments", out, *mode)
    assert with_truth == [each.cluster for each in read_assignments(out)]


def test_an_item_of_a_json_array_is_ignored_in_place(tmp_path):
    readings, classes = sample()
    file = write(tmp_path / "rows.jsonl", {"v": [*zip(*readings.values(), classes, strict=True)]})
    judged = replayed(file, "--truth", "v.2")
    assert {cluster.center[2] for cluster in Snapshot.from_json(judged.out).clusters} == {None}
    assert measure("ARI", judged) > 0.9


def test_a_name_that_is_a_number_is_not_taken_for_a_place_in_the_vector(tmp_path):
    readings, classes = sample()
    file = write(tmp_path / "rows.csv", {"0": classes, "1": readings["x"], "2": readings["y"]})
    assert measure("ARI", replayed(file, "--header", "--truth", "0")) > 0.9


@MODES
@pytest.mark.parametrize("words", [(0, 1), (False, True), (0.0, 1.0)])
def test_alarms_are_measured_on_the_assignments(tmp_path, words, mode):
    readings, _ = sample(2000)
    marks = np.arange(2000) % 100 == 99
    for at in range(599, 2000, 200):
        readings["x"][at] = 50.0 + at
    columns = {**readings, "failed": [words[mark] for mark in marks.tolist()]}
    file, out = write(tmp_path / "rows.csv", columns), tmp_path / "out.jsonl"
    judged = replayed(file, "--truth", "failed", "--assignments", out, *mode)

    scores = np.array([each.outlier_score for each in read_assignments(out)])
    auc = (np.sign(scores[marks, None] - scores[~marks]).mean() + 1) / 2
    assert measure("AUC", judged) == pytest.approx(auc, abs=6e-4)
    assert measure("recall", judged) == pytest.approx((scores[marks] > 1).mean(), abs=6e-4)
    assert measure("precision", judged) == pytest.approx(marks[scores > 1].mean(), abs=6e-4)
    assert "(2 classes;" in judged.err


@MODES
def test_labels_stay_with_their_rows_past_bad_rows_gaps_and_blocks(tmp_path, mode):
    readings, classes = sample(25_000)
    labels = [None] * 12_000 + ["NA", *(f"kind {each}" for each in classes[12_001:])]
    for at in (5, 13_000, 21_000):
        readings["x"][at] = readings["y"][at] = None
    file = write(tmp_path / "rows.jsonl", {**readings, "known.z": labels})
    judged = replayed(file, "--truth", "known.z", "--snapshots", tmp_path / "all.jsonl", *mode)
    assert "agreement with known.z, over 12,997 rows:" in judged.err
    assert "left out: 12,000 rows with no value" in judged.err
    assert measure("ARI", judged) > 0.95


def test_the_column_may_be_kept(tmp_path):
    readings, classes = sample()
    file, out = write(tmp_path / "rows.csv", {**readings, "z": classes}), tmp_path / "out.jsonl"
    replayed(file, "--truth", "z", "--set", "input.keep=z", "--assignments", out)
    assert [each.fields for each in read_assignments(out)] == [{"z": each} for each in classes]


def test_it_says_so_if_only_skipped_rows_have_labels(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("x,y,part,z\n1.5,2,a,\n3,4.5,a,\n5,6,b,1\n")
    assert "z: unknown" in replayed(file, "--truth", "z", "--set", "input.where.part=a").err


@pytest.mark.parametrize(
    ("name", "arguments", "code", "cause"),
    [
        ("rows.csv", ["w"], 1, "no row has a value at 'w'; the first rows have x, y, z, empty"),
        ("rows.csv", ["empty"], 1, "no row has a value at 'empty'"),
        ("rows.npy", ["z"], 1, "columns are numbered from 0"),
        ("rows.jsonl", ["known"], 1, "line 1 has a list or an object"),
        ("rows.csv", ["z", "--set=input.fields=x,z"], 2, "'z' is also in input.fields"),
        ("rows.csv", ["z", "--set=input.vector=z"], 2, "'z' is also in input.vector"),
        ("rows.csv", ["z", "--set=clustering.features.z=category"], 2, "in clustering.features"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, name, arguments, code, cause):
    readings, classes = sample(20)
    columns = {**readings, "z": classes, "empty": [None] * 20, "known.z": classes}
    file, out = write(tmp_path / name, columns), tmp_path / "out.csv"
    finished = shoal("replay", file, "--assignments", out, "--truth", *arguments)
    assert (finished.code, finished.out, out.exists()) == (code, "", False)
    assert cause in finished.err
