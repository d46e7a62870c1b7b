import os
import re
import subprocess
import sys

from tests.deploy.tools import DEPLOY, ROOT


def test_all_that_the_image_copies_is_in_its_build_context():
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)
    paths = {path for line in copies for path in line.split()}
    assert paths == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / path).exists() for path in paths)


def test_the_program_that_compiles_runs():
    (program,) = re.findall(r'python -c "(.+)"', (DEPLOY / "Dockerfile").read_text())
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_compiled_code_is_keyed_by_the_best_level_that_was_built(tmp_path):
    def keys(*options):
        script = "from numba.core.registry import cpu_target as t\n"
        script += "print(*t.target_context.codegen().magic_tuple()[1:])"
        command = [DEPLOY / "with-cpu-level", *options, sys.executable, "-c", script]
        environment = os.environ | {"NUMBA_CPU_NAME": "", "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output(command, env=environment, text=True).split()

    assert keys() == ["generic"]
    built = keys("--each")
    assert built == ["x86-64-v4", "x86-64-v3", "generic"][-len(built) :]
    for level in built:
        assert keys() == [level]
        (tmp_path / level).unlink()
