"""`shoal replay` without its start-up, beside batch clusterers whose code is compiled already."""

import os
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from statistics import geometric_mean

import numpy as np

from shoal.cli import app
from tests.benchmarks.data import realistic, rows_in
from tests.benchmarks.processes import ask_peer
from tests.benchmarks.report import heading, row, short, verdict
from tests.benchmarks.timing import seconds

GENERATED = {2: 10_000, 16: 10_000, 64: 5000, 384: 5000}  # rows, by dimensions
TARGET = 5


def replay(*arguments):
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):  # noqa: PTH123
        app(["replay", *map(str, arguments)], standalone_mode=False)


def inputs(lab):
    for file in lab.own_files:
        yield file.stem, rows_in(file)
    for dimensions, count in () if lab.own_files else GENERATED.items():
        yield "generated", realistic(max(lab.size(count), 1000), dimensions)


def run(lab):
    cases = []
    for name, rows in inputs(lab):
        np.save(file := lab.folder / f"{lab.new_name()}.npy", rows)
        cases.append((f"{name}, {short(len(rows))} x {rows.shape[1]}", len(rows), file))
    peers = ask_peer(lab.peers, "batch", *(file for _, _, file in cases))
    heading(
        "`shoal replay` of a .npy file",
        *("input", "the faster peer", "rows/s", "the peer's", "ratio", "target"),
        "ratio with `--assignments`",
    )
    ratios = []
    for (case, count, file), (peer, theirs) in zip(cases, peers, strict=True):
        labelling = partial(replay, file, "--assignments", lab.folder / "assignments.csv")
        labelling()  # This loads the compiled code.
        ours = seconds(partial(replay, file))
        ratios.append((theirs / ours, theirs / seconds(labelling)))
        row(case, peer, *verdict(count / ours, count / theirs, TARGET), short(ratios[-1][1]))
    plain, labelled = (short(geometric_mean(each)) for each in zip(*ratios, strict=True))
    row("geometric mean", "", "", "", plain, "", labelled)
