"""Earlier releases, taken from this repository's history, to run beside the present one."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.broker.jars import cache_folder
from tests.programs import require_program, skip_or_fail

COMMITS = {"0.2.0": "fc5cefc"}

_REPOSITORY = Path(__file__).parents[2]
_COMPILE = (
    "from shoal import clustering; from shoal.pipeline import merging; "
    "clustering.warm_up(); merging.warm_up()"
)


@cache
def environment(release):
    """The variables with which Python imports that release. Its code is compiled already."""
    folder = cache_folder().with_name(f"release-{COMMITS[release]}")
    if not folder.exists():
        _extract(COMMITS[release], folder)
    variables = os.environ | {"PYTHONPATH": str(folder)}
    subprocess.run([sys.executable, "-c", _COMPILE], env=variables, check=True)
    return variables


def _extract(commit, folder):
    git = require_program("git")
    archive = subprocess.run(
        [git, "archive", commit, "worker"], cwd=_REPOSITORY, stdout=subprocess.PIPE
    )
    if archive.returncode:
        skip_or_fail(f"The commit {commit} is not here. This test needs a full clone.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        subprocess.run(["tar", "-xC", scratch], input=archive.stdout, check=True)
        Path(scratch, "worker").rename(folder)
