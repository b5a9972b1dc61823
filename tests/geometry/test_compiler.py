"""The cache of compiled code follows edits, and is not needed."""

import os
import subprocess
import sys

import pytest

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
    (tmp_path / "cache").write_text("a file, where the folder should be")
    assert run(tmp_path, 3) == ["3", "0"]


def test_a_cache_is_read_where_nothing_can_be_written(tmp_path):
    refuse = "import os\ndef refuse(*_, **__): raise PermissionError\nos.mkdir = refuse"
    assert [run(tmp_path, 3, prelude) for prelude in ("", refuse)] == [["3", "0"], ["3", "1"]]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:512] + bytes(512) + content[1024:],
    ],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    run(tmp_path, 4)
    for file in tmp_path.rglob("*.compiled"):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(tmp_path, 4) for _ in range(2)] == [["4", "0"], ["4", "1"]]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file sizes")
def test_kernels_run_when_the_disk_is_full(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(tmp_path, 5, limit) == ["5", "0"]


FORK = """
import os, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock
from parts.caller import call

def compile_slowly():
    with global_compiler_lock:
        started.set()
        time.sleep(0.5)

started = threading.Event()
threading.Thread(target=compile_slowly).start()
started.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(call())
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_during_compilation_can_compile(tmp_path):
    assert run(tmp_path, 6, FORK)[0] == "6"
