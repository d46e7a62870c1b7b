import gzip
from datetime import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shoal.config import InputSettings
from shoal.errors import InputError, SettingsError
from shoal.formats.files import FileOptions, VectorFile, open_rows

VECTORS = [[1.5, 1200.25], [-0.25, 980.0], [12.0, 15000.5]]
BODY = "1.5,1200.25\n-0.25,980\n12,15000.5\n"
CLEAN = "größe,rpm\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "# " + CLEAN.replace(",", " "),
        CLEAN.replace("980", "\uff19\uff18\uff10").replace("1200.25", "1.20025D+03"),
        GERMAN,
        "sep=;\n" + GERMAN,
        GERMAN.replace("1200", "1.200").replace("15000", "15\u00a0000"),
        "Plant report\nExported,2024-01-01\n\n" + CLEAN,
        "# made by a logger\n# units: m, 1/min\n" + CLEAN,
        "Plant report,\n" + CLEAN.rstrip(),
        '"größe","rpm"\n"1,5","1200,25"\n"-0,25","980"\n"12","15000,5"\n',
        'größe,rpm\n150%,"$1,200.25"\n(0.25),980\n1.2e1,"15,000.5"\n',
        ',größe,rpm,note\n0,1.5,1200.25,"a, b"\n1,-0.25,980,"two\nlines"\n2,12,15000.5,5" pipe\n',
        '"größe","rpm"\n"1",1.5,1200.25\n"2",-0.25,980\n"3",12,15000.5\n',
        '{"größe":1.5,"rpm":1200.25}\r\n\n{"größe":-0.25,"rpm":980}\n{"größe":12,"rpm":15000.5}',
        pa.table({"id": [1, 2, 3], "größe": [1.5, -0.25, 12], "rpm": [1200.25, 980, 15000.5]}),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    shape, vectors, bad = read(saved)
    assert (shape.fields, vectors, bad) == (("größe", "rpm"), VECTORS, [])


@pytest.mark.parametrize(
    "saved",
    [
        BODY,
        "Plant report\n" + BODY,
        "0,1\n" + BODY,
        "x,x\n" + BODY,
        "".join(f"{row}\n" for row in VECTORS).encode("utf-8-sig"),
        "text,embedding\n" + "".join(f'hello,"{row}"\n' for row in VECTORS),
        np.array(VECTORS, ">f4", order="F"),
        pa.table({"embedding": VECTORS}),
        pa.table({"embedding": pa.array(VECTORS, pa.list_(pa.float32(), 2))}),
        pa.table({"motor": [{"a": a, "b": Decimal(b)} for a, b in VECTORS]}),
    ],
)
def test_other_layouts_give_the_same_vectors(read, saved):
    assert read(saved)[1:] == (VECTORS, [])


@pytest.mark.parametrize("encoding", ["no-such", "hex", "rot13"])
def test_an_encoding_that_is_not_for_text_is_named(read, encoding):
    with pytest.raises(SettingsError, match=f"{encoding} is not a known encoding"):
        read(CLEAN, FileOptions(encoding=encoding))


def test_options_settle_what_the_file_leaves_open(read):
    assert read(CLEAN.encode("utf-16"), FileOptions(encoding="utf-16")) == read(CLEAN)
    assert read(CLEAN.encode("cp1252"), FileOptions(encoding="cp1252")) == read(CLEAN)
    assert read(gzip.compress(CLEAN.encode()), name="rows.csv.gz") == read(CLEAN)
    assert read("a\tb\n1,234\t5\n", FileOptions(decimal="."))[1] == [[1234, 5]]
    assert read("a\tb\n1,234\t5\n", FileOptions(decimal=","))[1] == [[1.234, 5]]
    assert read("x\n1,5\n2,25\n", FileOptions(decimal=","))[1] == [[1.5], [2.25]]
    assert read("400,417\n" + BODY, FileOptions(header=True))[1] == VECTORS
    assert read("0,1\n" + BODY, FileOptions(header=False))[1] == [[0, 1], *VECTORS]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "has no rows"),
        ("a\tb\n1,234\t5\n", "line 2: 1,234 may.*--decimal"),
        ("x\n1,5\n2,25\n", "line 2: 1,5 may be one number or two"),
        ("a,b\n1,5,2,5\n1,25,2,75\n", "line 1 has 2 names, but most rows have 4 cells"),
        ("a,b", "has no rows"),
        pytest.param("1," * 20_000, "at most 16384", id="wide"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        pytest.param(("a,b\n" + BODY * 5000).encode() + b"1,\xe9\n", "not UTF-8", id="late byte"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n7,8,z\n', "line 3: a quote is not closed"),
        ("[\n[1,2],\n[3,4]\n]\n", "one JSON document"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1\x15\x00", "not a whole Parquet file"),
        (b"\x93NUMPY\x01\x00", "not a whole .npy file"),
        (np.zeros((2, 2, 2)), "2-D array"),
        (np.array([{}]), "not a whole .npy file of numbers"),
    ],
)
def test_an_unreadable_or_ambiguous_file_gets_its_cause(read, saved, cause):
    with pytest.raises(InputError, match=f"rows: .*{cause}"):
        read(saved)


@pytest.mark.parametrize("key", ["vector", "fields", "time", "keep"])
def test_a_misspelt_column_is_named(read, key):
    with pytest.raises(InputError, match=f"input.{key}: no 'rmp'.*größe, rpm"):
        read(CLEAN, **{key: "rmp"})


def test_a_spreadsheets_day_numbers_are_not_read_as_seconds(read):
    with pytest.raises(InputError, match="count of days"):
        read("at,x\n45352.25,1\n45352.5,2\n", time="at")


def test_bad_rows_are_reported_with_their_lines_however_far_down(read):
    good = "a,1.5,2.5,3.5\n" * 40_000
    tail = '"two\nlines",1,2,3\n\nb,1\nc,1,oops,3\nd,1,NA,3\ne,,,3\nf,1,2,inf\ng,1,2,3,4\n'
    _, vectors, bad = read("Title\n\nname,x,y,z\n" + (good + tail) * 3 + "Total,180000,9,9\n")
    reasons = {4: "malformed", 7: "missing_fields"}
    expected = [
        (f"line {40_003 + 40_009 * part + line}", reason)
        for part in range(3)
        for line, reason in (reasons | {9: "malformed"}).items()
    ]
    assert bad == [*expected, ("line 120031", "no_vector")]
    assert len(vectors) == 3 * 40_004
    assert vectors[-2:] == [[1, None, 3], [1, 2, None]]


def test_bad_rows_of_other_file_types_are_reported(read):
    assert read("[1,2]\n\n{oops\n[3,4]\n")[2] == [("line 3", "malformed")]
    assert read(np.array([[1, 2], [np.nan, 2], [3, 4]]))[2] == [("row 1", "out_of_range")]
    assert read(pa.table({"v": [[1, 2], None, [3], [4, 5]]}))[2] == [
        ("row 1", "no_vector"),
        ("row 2", "wrong_dimensions"),
    ]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_times_and_kept_columns(tmp_path, kind):
    path = tmp_path / "rows"
    if kind == "csv":
        path.write_text("at,zip,n,x\n2024-01-01 00:00,01234,9007199254740993,0.5\n")
    else:
        at = pa.array([datetime(2024, 1, 1)], pa.timestamp("ns"))
        pq.write_table(pa.table({"at": at, "zip": ["01234"], "n": [2**53 + 1], "x": [0.5]}), path)
    with open_rows(path, FileOptions()) as rows:
        ((_, batch, _),) = VectorFile(rows, InputSettings(time="at", keep="zip,n")).batches()
    assert (batch.vectors.tolist(), batch.times.tolist()) == ([[0.5]], [1_704_067_200])
    assert batch.kept(0) == {"zip": "01234", "n": 2**53 + 1}
