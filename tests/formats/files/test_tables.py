"""What holds for the columns of both CSV and Parquet."""

import csv
import io
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shoal.errors import InputError
from shoal.formats.files import FileOptions, VectorFile, open_rows
from tests.records import settings_with

X, Y = [1.5, -0.25, 12.0, 3.5], [20.5, 9.0, 7.25, 11.0]
ROWS = [list(row) for row in zip(X, Y, strict=True)]


def as_csv(columns):
    csv.writer(text := io.StringIO()).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


@pytest.fixture(params=[as_csv, pa.table], ids=["csv", "parquet"])
def table(request):
    return request.param


@pytest.fixture
def only_batch(tmp_path):
    def read(content, *overrides):
        path = tmp_path / "rows"
        path.write_text(content) if isinstance(content, str) else pq.write_table(content, path)
        with open_rows(path, FileOptions()) as rows:
            ((_, batch, _),) = VectorFile(rows, settings_with(*overrides).input).batches()
        return batch

    return read


def test_numbers_in_quotes_are_numbers(read, table):
    assert read(table({"x": list(map(str, X)), "y": [f" {y} " for y in Y]}))[1:] == (ROWS, [])


@pytest.mark.parametrize("cell", ["NaN", "Infinity", "-inf", "#DIV/0!", "offline", "1e999"])
def test_an_unusable_cell_is_a_missing_reading(read, table, cell):
    content = table({"x": [cell, *map(str, X[1:])], "y": Y})
    assert read(content)[1:] == ([[None, Y[0]], *ROWS[1:]], [])


def test_a_code_that_sometimes_has_a_letter_is_text(read, table):
    codes = [str(code) for code in np.random.default_rng(0).integers(20_000, 90_000, 200)]
    codes[3::10] = [f"{code}A" for code in codes[3::10]]
    assert read(table({"item": codes, "x": X * 50, "y": Y * 50}))[1:] == (ROWS * 50, [])


@pytest.mark.parametrize(
    "form", ["[{}, {}, 1]", "{{{},{},1}}", "[ {}  {}\n 1. ]", "({}, {}, 1)", "{} {} 1", "{},{},1"]
)
def test_an_array_may_be_written_as_text(read, table, form):
    content = table({"name": list("abcd"), "v": [form.format(*row) for row in ROWS]})
    shape, vectors, bad = read(content)
    assert (shape.vector, vectors, bad) == ("v", [[*row, 1] for row in ROWS], [])


def test_commas_inside_the_cells_of_a_tsv_file(read):
    content = "name\tv\n" + "".join(f"a\t{x},{y},1\n" for x, y in ROWS)
    assert read(content)[1] == [[*row, 1] for row in ROWS]


def test_a_cell_may_hold_a_json_object(read, table):
    shape, vectors, _ = read(table({"body": [f'{{"x": {x}, "y": {y}}}' for x, y in ROWS]}))
    assert (shape.fields, vectors) == (("body.x", "body.y"), ROWS)


def test_where_picks_rows_by_their_text(only_batch, table):
    content = table({"site": ["007", "7", "NA", "1.10"], "x": X, "y": Y})
    batch = only_batch(content, "input.where.site=007,NA,1.10")
    assert (batch.vectors.tolist(), batch.skipped, batch.rejects) == (ROWS[:1] + ROWS[2:], 1, {})
    with pytest.raises(InputError, match=r"no row matches.*'site' is .*NA"):
        only_batch(table({"site": ["NA "] * 4, "x": X}), "input.where.site=Oslo")


def test_where_does_not_hide_a_broken_row(only_batch):
    batch = only_batch("site,x\na,1.5\nb,2.5\na,1,2\n", "input.where.site=a")
    assert (batch.skipped, list(batch.rejects)) == (1, [2])


def test_a_category_keeps_its_words(only_batch, table):
    content = table({"x": X, "y": Y, "gear": ["none", "01", "1", None]})
    batch = only_batch(content, "input.fields=x,y,gear", "clustering.features.gear=category")
    assert batch.categories[2].tolist() == ["none", "01", "1", None]
    assert batch.vectors[:, :2].tolist() == ROWS


@pytest.mark.parametrize(
    "unused",
    [
        pa.array([1, 2, 3, 2**62], pa.duration("ns")),
        pa.array([1, 2, 3, 2**62], pa.duration("s")),
        pa.array([0, 0, 0, 2**62], pa.timestamp("us")),
        pa.array([0, 0, 0, 1], pa.timestamp("ns", "Mars/Olympus")),
        pa.array([0, 0, 0, 2**30], pa.date32()),
        pa.array([0, 0, 0, 1], pa.time64("ns")),
        pa.array([[2**62]] * 4, pa.list_(pa.timestamp("ms"))),
        pa.array([b"a", b"b", b"c", b"\xff"]).view(pa.string()),
    ],
    ids=lambda column: str(column.type),
)
def test_a_parquet_column_that_is_not_used_costs_nothing(read, unused):
    assert read(pa.table({"x": X, "y": Y, "unused": unused}))[1:] == (ROWS, [])
    inside = pa.StructArray.from_arrays([pa.array(X), pa.array(Y), unused], ["x", "y", "unused"])
    assert read(pa.table({"motor": inside}))[1:] == (ROWS, [])


def test_a_parquet_map_is_an_object(read):
    cells = [[("x", x), ("y", y)] for x, y in ROWS]
    shape, vectors, _ = read(pa.table({"m": pa.array(cells, pa.map_(pa.string(), pa.float64()))}))
    assert (shape.fields, vectors) == (("m.x", "m.y"), ROWS)


def test_huge_parquet_lists_are_refused_without_being_read(read):
    huge = pa.FixedSizeListArray.from_arrays(np.zeros(4 * 2_200_000, np.int8), 2_200_000)
    assert read(pa.table({"x": X, "y": Y, "huge": huge}))[1:] == (ROWS, [])
    with pytest.raises(InputError, match=r"not reading huge \(over 16777216 bytes a row"):
        read(pa.table({"huge": huge}))


def test_the_sample_of_long_rows_is_bounded_in_bytes(read):
    texts = pa.DictionaryArray.from_arrays([0] * 60, ["a b " * (1 << 19)])
    content = pa.table({"x": X * 15, "note": texts})
    tracemalloc.start()
    vectors = read(content)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(vectors) == 60
    assert peak < 60 << 20  # The texts of all the rows would take 120 MiB.


def test_damage_anywhere_in_a_parquet_file_is_an_input_error(read):
    pq.write_table(pa.table({"x": X}), file := io.BytesIO(), store_schema=False)
    whole, refused = file.getvalue(), 0
    for at in range(4, len(whole)):
        try:
            read(whole[:at] + b"\0" + whole[at + 1 :])
        except InputError:
            refused += 1
    assert refused > 50


def test_a_long_row_may_come_anywhere(read):
    long = "x" * (3 << 20)
    content = "note,x\n" + "a,1.5\n" * 400 + f'"{long}",2.5\n{long * 6},3.5\nb,4.5\n'
    _, vectors, bad = read(content)
    assert (vectors[-2:], bad) == ([[2.5], [4.5]], [("line 403", "too_large")])
