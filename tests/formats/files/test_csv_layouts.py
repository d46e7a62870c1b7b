from datetime import datetime, timedelta

import numpy as np
import pytest

from shoal.formats.files.csv import reader

NAMES = ("temp", "dew", "pres")
UNNAMED = ("column_1", "column_2", "column_3")
ROWS = np.random.default_rng(0).normal([9, 0, 1000], [6, 9, 40], (30, 3)).round(2).tolist()


def lines(pattern):
    """Each row in a format that may also use a time `t`, a number `i` and a text `s`."""
    return "".join(
        pattern.format(
            *row,
            t=datetime(2024, 3, 1) + timedelta(hours=i),
            i=i,
            s=["New York", "Oslo", "Rio de Janeiro"][i % 3],
        )
        + "\n"
        for i, row in enumerate(ROWS, 1)
    )


COMMAS, LINED_UP = lines("{0},{1},{2}"), lines("{0:9.2f}{1:9.2f}{2:9.2f}")
LAYOUTS = {
    "TOA5": '"TOA5","Site","CR300","1234","Std.10"\n"TIMESTAMP","RECORD","temp","dew","pres"\n'
    + '"TS","RN","C","F","hPa"\n"","","Avg","Avg","Smp"\n'
    + lines('"{t}",{i},{0},{1},{2}'),
    "units": "temp,dew,pres\ndegC,degF,hPa\n" + COMMAS,
    "groups of names": "air,air,ground\ntemp,dew,pres\n" + COMMAS,
    "pandas, two levels": ",air,air,air\n,temp,dew,pres\nid,,,\n" + lines("{i},{0},{1},{2}"),
    "details with numbers": "Station,Oslo,,\nHeight,23,,\n,,,\nsite,temp,dew,pres\n"
    + lines("{s},{0},{1},{2}"),
    "a small table first": "lat,lon,height,zone\n52.5,13.4,38,1\n\ntime,temp,dew,pres\n"
    + lines("{t},{0},{1},{2}"),
    "a long comment": "# a note, of many\n" * 500 + "temp,dew,pres\n" + COMMAS,
    "NDBC": "#temp dew pres\n#degC degC hPa\n" + LINED_UP,
    "Zeek": "#separator \\x09\n#path\tconn\n#fields\tuid\ttemp\tdew\tpres\n"
    + "#types\tstring\tinterval\tcount\tdouble\n"
    + lines("C{i}x\t{0}\t{1}\t{2}")
    + "#close\t2024-03-01-01-00-00\n",
    "savetxt": "# temp, dew, pres\n" + lines("{0:.18e} {1:.18e} {2:.18e}") + "# the end\n",
    "savetxt with commas": "# Run of 3 March\n# temp dew pres\n" + COMMAS,
    "MATLAB": "% temp dew pres\n" + lines("  {0: .7e}  {1: .7e}  {2: .7e}"),
    "comments between rows": "temp,dew,pres\n" + COMMAS.replace("\n", '\n# a, "b\n#1,2,3\n', 2),
    "rows that start with #": "tag,temp,dew,pres\n" + lines("#{i},{0},{1},{2}"),
    "lined up on the left": "temp     dew      pres\n" + lines("{0:<9}{1:<9}{2}"),
    "lined up, decimal commas": "temp dew pres\n" + LINED_UP.replace(".", ","),
    "lined up, with texts": f"{'time':19}{'site name':>16}     temp      dew     pres\n"
    + lines("{t}{s:>16}{0:9}{1:9}{2:9}"),
    "lined up with tabs": "temp\tdew\t\tpres\n" + lines("{0}\t{1}\t{2}").replace("1\t", "1\t\t"),
    "pandas to_string": "       temp      dew     pres\n" + lines("{i:<2}{0:9}{1:9}{2:9}"),
    "R write.table": '"site" "temp" "dew" "pres"\n' + lines('"{i}" "{s}" {0} {1} {2}'),
    "padded quotes": '"site", "temp", "dew", "pres"\n' + lines('"{s}, x", "{0}", {1:8}, {2:8}'),
    "MySQL": "+---+---+---+\n| temp | dew | pres |\n+---+---+---+\n"
    + lines("| {0} | {1} | {2} |")
    + "+---+---+---+\n",
    "Markdown": "| temp | dew | pres |\n|---:|---:|---:|\n" + lines("| {0} | {1} | {2} |"),
    "texts of two lines": "temp,dew,pres,note\n" + lines('{0},{1},{2},"{s}\n""{s}"""'),
    "a last column left off": "Samples\t9\t9\t9\t\ntemp\tdew\tpres\tComment\n"
    + COMMAS.replace(",", "\t").replace("\n", "\tstart\n", 1),
    "short names over wide columns": "temp dew pres\n" + lines("{0:20}{1:20}{2:20}"),
    "a stray NUL": "site,temp,dew,pres\n" + lines("{s}\0,{0},{1},{2}"),
}


@pytest.fixture(params=[None, 50], ids=["whole", "in small chunks"], autouse=True)
def _chunk_size(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(reader, "_CHUNK_CHARACTERS", request.param)
        monkeypatch.setattr(reader, "_CHUNK_CHARACTERS_PER_COLUMN", 1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_names_and_every_row(read, layout):
    shape, vectors, bad = read(LAYOUTS[layout])
    assert (shape.fields, vectors, bad) == (NAMES, ROWS, [])


@pytest.mark.parametrize("saved", [LINED_UP, lines('{0:<8} {1:<8} {2:<8}\t"{s}"')])
def test_lined_up_columns_need_no_names(read, saved):
    shape, vectors, bad = read(saved)
    assert (shape.fields, vectors, bad) == (UNNAMED, ROWS, [])


@pytest.mark.parametrize(
    "saved",
    [
        "temp dew pres\n" + lines("{0} {1} {2}") + "1.5  3.5\n",
        "temp dew pres\n" + LINED_UP + f"{1.5:9}{'':9}{3.5:9}\n",
    ],
)
def test_an_empty_cell_between_spaces_stays_in_its_column(read, saved):
    assert read(saved)[1:] == ([*ROWS, [1.5, None, 3.5]], [])


def test_lined_up_names_may_have_spaces(read):
    shape, vectors, _ = read("Air temp (C)  Dew point  Pressure (hPa)\n" + LINED_UP)
    assert (shape.fields, vectors) == (("Air temp (C)", "Dew point", "Pressure (hPa)"), ROWS)


def test_joined_files_keep_the_rows_of_the_first(read):
    header = "temp,dew,pres\n"
    _, vectors, bad = read(header + "1.5,,3.5\n" + header + COMMAS)
    assert (vectors, [place for place, _ in bad]) == ([[1.5, None, 3.5], *ROWS], ["line 3"])


def test_only_a_last_row_that_holds_the_sums_is_a_row_of_totals(read):
    table = "kind,temp,dew,pres\n" + lines("{s},{0},{1},{2}")
    sums = ",".join(f"{total:.1f}" for total in np.sum(ROWS, axis=0))
    assert read(f"{table}Total,{sums}\n")[1:] == (ROWS, [("line 32", "no_vector")])
    assert read(f"{table}Total,1,2,3\n")[1:] == ([*ROWS, [1, 2, 3]], [])
    assert read(table.replace("Oslo", "total"))[1:] == (ROWS, [])
