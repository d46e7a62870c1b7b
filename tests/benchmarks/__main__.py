"""`make bench`, or `make bench ARGS=library` for one section."""

import argparse
import os
from importlib import import_module
from pathlib import Path

SECTIONS = ("library", "worker", "workloads", "operations")

parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; the default is all")
parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
parser.add_argument("--rows", nargs="+", type=Path, default=[], help=".npy files for `library`")
arguments = parser.parse_args()
if unknown := set(arguments.sections).difference(SECTIONS):
    parser.error(f"no section {unknown.pop()}; there are {', '.join(SECTIONS)}")

# NumPy reads these as it is imported, here and in every child.
os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")

from tests.benchmarks.lab import Lab  # noqa: E402

with Lab(arguments.peers, arguments.rows) as lab:
    for section in arguments.sections or SECTIONS:
        import_module(f"tests.benchmarks.{section}").run(lab)
