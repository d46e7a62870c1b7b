import csv

import numpy as np
import pytest
from msgspec.structs import replace

from shoal.formats.messages import Assignment, Snapshot
from shoal.formats.records import StoredRecord
from tests.command import shoal
from tests.records import blobs, encoded, rounded_centers, run, settings_with

BLOBS = [(0, 0), (0, 10), (10, 0)]


def write_csv(path, rows, labels):
    lines = [f"{at},{x},{y},=kind{labels[at]}\n" for at, (x, y) in enumerate(rows.tolist())]
    path.write_text("id,width,height,kind\n" + "".join(lines))
    return path


def replayed(*arguments, stdin=b""):
    finished = shoal("replay", *arguments, stdin=stdin)
    assert finished.code == 0, finished.err
    return Snapshot.from_json(finished.out), finished.err


@pytest.mark.parametrize("count", [150, 90_000])
def test_it_describes_and_labels_a_whole_file_sorted_by_class(tmp_path, count):
    rows, labels = blobs(count)
    order = np.argsort(labels, kind="stable")
    file, out = write_csv(tmp_path / "rows.csv", rows[order], labels[order]), tmp_path / "out.jsonl"
    snapshot, said = replayed(file, "--assignments", out)
    assert rounded_centers(snapshot) == BLOBS
    assert "using 2 fields: width, height; leaving out id (an id); kind (text)" in said
    assert "3 clusters" in said

    assignments = list(map(Assignment.from_json, out.read_bytes().splitlines()))
    assert [assignment.offset for assignment in assignments] == list(range(count))
    found = [(a.cluster, b) for a, b in zip(assignments, labels[order], strict=True)]
    found = [pair for pair in found if pair[0] is not None]
    assert len(set(found)) == 3
    assert len(found) > 0.97 * count


def test_a_horizon_makes_it_forget(tmp_path):
    rows, labels = blobs(9000)
    np.save(tmp_path / "rows.npy", rows[np.argsort(labels, kind="stable")])
    snapshot, _ = replayed(tmp_path / "rows.npy", "--set", "clustering.horizon=300")
    assert set(rounded_centers(snapshot)) == {(0, 10)}


def without_times(snapshot):
    clusters = [
        replace(cluster, examples=[replace(each, timestamp=None) for each in cluster.examples])
        for cluster in snapshot.clusters
    ]
    return replace(snapshot, timestamp=None, clusters=clusters)


def test_as_a_stream_it_equals_the_worker(tmp_path):
    rows, labels = blobs(2500)
    overrides = ["input.topic=features", "input.keep=kind", "output.assignments=true"]
    snapshots, assignments = tmp_path / "snapshots.jsonl", tmp_path / "assignments.jsonl"
    last, _ = replayed(
        write_csv(tmp_path / "rows.csv", rows, labels),
        *("--as-stream", "--snapshots", snapshots, "--assignments", assignments),
        *(f"--set={override}" for override in overrides),
    )
    documents = [
        {"id": at, "width": x, "height": y, "kind": f"=kind{labels[at]}"}
        for at, (x, y) in enumerate(rows.tolist())
    ]
    # Timestamps that count the rows, as `first_seen` does for a file.
    records = [StoredRecord(at, encoded(row), None, 1000 * at) for at, row in enumerate(documents)]
    workers = [run(settings_with(*overrides), records[:end]) for end in (1000, 2000, 2500)]
    written = list(map(Snapshot.from_json, snapshots.read_bytes().splitlines()))
    assert written == [without_times(worker.snapshot) for worker in workers]
    assert last == written[-1]
    lines = assignments.read_bytes().splitlines()
    assert list(map(Assignment.from_json, lines)) == workers[-1].assignments


def test_standard_input_with_a_report_and_a_spreadsheet(tmp_path):
    data = write_csv(tmp_path / "rows.csv", *blobs(600)).read_bytes()
    out, report = tmp_path / "out.csv", tmp_path / "report.html"
    replayed("-", "--assignments", out, "--report", report, "--set=input.keep=kind", stdin=data)
    with out.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 600
    assert {row["kind"] for row in rows} == {"'=kind0", "'=kind1", "'=kind2"}
    replayed("-", "--assignments", lines := tmp_path / "out.jsonl", stdin=data)
    expected = map(Assignment.from_json, lines.read_bytes().splitlines())
    assert [[float(cell or "-1") for cell in [*row.values()][:4]] for row in rows] == [
        [a.offset, -1 if a.cluster is None else a.cluster, a.distance, a.outlier_score]
        for a in expected
    ]
    assert "height" in report.read_text()


def test_bad_rows_are_reported_once_and_stay_text(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("x,\x1b[31my\n1,2\n3,4,\x1b[2J\n5,\x1b[2J\n7,8\n")
    snapshot, said = replayed(file, "--assignments", tmp_path / "out.csv")
    assert (snapshot.vectors, snapshot.next_offset) == (3, 4)
    assert said.count("skipped line 3") == 1
    assert "y 1 (first at line 4)" in said
    assert "\x1b" not in said


def test_where_picks_rows_and_counts_the_others(tmp_path):
    rows, labels = blobs(600)
    file = write_csv(tmp_path / "rows.csv", rows, labels)
    snapshot, said = replayed(file, "--set", "input.where.kind==kind1")
    assert (snapshot.vectors, snapshot.next_offset) == ((labels == 1).sum(), 600)
    assert f"input.where skipped {(labels != 1).sum()} rows" in said


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["absent.csv"], 1, "absent.csv: No such file"),
        (["rows.csv", "--assignments", "./rows.csv"], 2, "would overwrite"),
        (["rows.csv", "--report", "absent/report.html"], 2, "no folder absent"),
        (["rows.csv", "--set", "clustering.horizon=15m"], 2, "needs input.time"),
        (["rows.csv", "--set", "input.time=kind"], 1, "line 2: input.time is neither"),
        (["rows.csv", "--set", "clustering.features.widht=log"], 1, "no widht in the first"),
        (["rows.csv", "--encoding", "morse"], 2, "not a known encoding"),
    ],
)
def test_a_mistake_is_named_and_harms_nothing(tmp_path, monkeypatch, arguments, code, cause):
    monkeypatch.chdir(tmp_path)
    content = write_csv(tmp_path / "rows.csv", *blobs(20)).read_bytes()
    finished = shoal("replay", *arguments)
    assert (finished.code, finished.out) == (code, "")
    assert cause in finished.err
    assert (tmp_path / "rows.csv").read_bytes() == content
