"""`make bench`, or `make bench ARGS=library` for one section."""

import argparse
import os
import time
from importlib import import_module
from pathlib import Path

TARGETS = ("library", "replay", "worker", "features", "groups", "start")
SECTIONS = (*TARGETS, "algorithms", "formats", "workloads", "operations")

parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument(
    "sections",
    nargs="*",
    help=f"any of {', '.join(SECTIONS)}; the default is the first {len(TARGETS)}",
)
parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
for option, use in (
    ("--rows", "that `library` draws from again and again"),
    ("--files", "that `replay` takes as they are"),
):
    text = f"files {use}: .npy, or .npz with the rows in `x`"
    parser.add_argument(option, nargs="+", type=Path, default=[], metavar="FILE", help=text)
parser.add_argument(
    "--shrink",
    type=int,
    default=1,
    metavar="N",
    help="try the default sections on 1/N of the input",
)
arguments = parser.parse_args()
if unknown := set(arguments.sections).difference(SECTIONS):
    parser.error(f"no section {unknown.pop()}; there are {', '.join(SECTIONS)}")
if missing := [file for file in arguments.rows + arguments.files if not file.is_file()]:
    parser.error(f"there is no file {missing[0]}")

# The libraries read these as they are imported, here and in every child.
os.environ |= {f"{each}_NUM_THREADS": "1" for each in ("OMP", "OPENBLAS", "RAYON", "NUMBA")}

from tests.benchmarks.lab import Lab  # noqa: E402

if arguments.shrink > 1:
    print(f"The inputs are 1/{arguments.shrink} of their size, so these are no results.")
with Lab(arguments.peers, arguments.rows, arguments.files, arguments.shrink) as lab:
    for section in arguments.sections or TARGETS:
        began = time.monotonic()
        import_module(f"tests.benchmarks.{section}").run(lab)
        print(f"\n`{section}` took {time.monotonic() - began:.0f} s.", flush=True)
