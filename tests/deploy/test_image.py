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


def test_the_key_of_compiled_code_does_not_name_this_machines_cpu():
    script = "from numba.core.registry import cpu_target as t\n"
    script += "print(t.target_context.codegen().magic_tuple()[1:])"
    command = [DEPLOY / "with-cpu-level", sys.executable, "-c", script]
    key = subprocess.check_output(command, env=os.environ | {"NUMBA_CPU_NAME": ""}, text=True)
    assert key.strip() in ("('x86-64-v3', '')", "('generic', '')")
