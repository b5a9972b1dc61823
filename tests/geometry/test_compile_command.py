"""``randset compile`` finds every version that is needed, and leaves it on disk."""

import os
import subprocess
import sys

import pytest

from randset.cli import main

EVERYDAY = """
import numpy as np, randset as rs
from benchmarks.jobs.startup import OPERATIONS, SETUP
from randset.cli.compile import missing_versions
from randset.kernels.dispatch import describe, noting_versions

planned = missing_versions([{p}])
with noting_versions() as needed:
    for count in 1, 3:
        for operation in OPERATIONS.values():
            exec(SETUP.format(count=count, p={p}) + operation)
assert needed
print(*(f"{{kernel.__name__}}{{kinds}}" for kernel, kinds in needed - planned))
"""

ALL_KERNELS = """
import importlib, pkgutil, randset.kernels
from randset.cli.compile import missing_versions

planned = {kernel for kernel, _ in missing_versions([1, 2, 3, 5, 9])}
for found in pkgutil.walk_packages(randset.kernels.__path__, "randset.kernels."):
    for name, value in vars(importlib.import_module(found.name)).items():
        if hasattr(value, "py_func") and hasattr(value, "cache") and value not in planned:
            print(name)
"""

TWO_KERNELS = """
import numpy as np, randset as rs
from randset.cli.compile import compile_versions
from randset.kernels.dispatch import noting_versions

with noting_versions() as versions:
    rs.hull([[0.0], [2.0]])
compile_versions(versions, lambda *_: None)
assert rs.hull([[1.0], [4.0]]).n_vertices == 2
print(*{len(kernel.stats.cache_hits) for kernel, _ in versions})
"""


def output(code, folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()


@pytest.mark.slow
@pytest.mark.parametrize("p", [2, 3, 5])
def test_everyday_operations_need_no_other_version(tmp_path, p):
    assert output(EVERYDAY.format(p=p), tmp_path) == ""


@pytest.mark.slow
def test_the_rehearsal_reaches_every_kernel(tmp_path):
    assert output(ALL_KERNELS, tmp_path) == ""


@pytest.mark.slow
def test_what_other_processes_compile_is_loaded(tmp_path):
    assert output(TWO_KERNELS, tmp_path) == "1"


@pytest.mark.parametrize("dims", ["", "0", "2;3", "2,", "three", "2.5"])
def test_bad_dimensions_are_refused(dims, capsys):
    assert main(["compile", f"--dims={dims}"]) == 2
    assert "--dims" in capsys.readouterr().err


def test_a_folder_that_cannot_be_written_is_refused(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert main(["compile"]) == 2
    assert "cannot write" in capsys.readouterr().err
