"""The cache of compiled code follows edits, and is not needed."""

import os
import subprocess
import sys

CALLER = """
from randset import kernel
from parts.callee import value

@kernel
def call():
    return value()
"""
CALLEE = "from randset import kernel\n\n@kernel\ndef value():\n    return {}\n"


def run(folder, value, prelude=""):
    (folder / "parts").mkdir(exist_ok=True)
    (folder / "parts/caller.py").write_text(CALLER)
    (folder / "parts/callee.py").write_text(CALLEE.format(value))
    code = f"{prelude}\nfrom parts.caller import call; print(call(), len(call.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_an_edit_to_a_callee_in_another_file_is_seen(tmp_path):
    assert [run(tmp_path, value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_kernels_run_with_nowhere_to_write(tmp_path):
    refuse = "import os\ndef refuse(*_, **__): raise PermissionError\nos.makedirs = refuse"
    assert run(tmp_path, 3, refuse) == ["3", "0"]
    assert not list(tmp_path.rglob("*.nbi"))
