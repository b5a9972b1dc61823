"""``randset compile``."""

import multiprocessing
import re
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, as_completed
from importlib import import_module
from tempfile import TemporaryFile

import numba

from randset.cli.rehearsal import UNBUILT, rehearse
from randset.console import progress_bars
from randset.geometry.threads import thread_count
from randset.kernels.cache import Signature, cache_folder
from randset.kernels.dispatch import Version, compile_seconds, noting_versions
from randset.types import Progress


def compile_ahead(*, dims: str = "1,2,3,4,5") -> None:
    """Compile the numerical code now, on every core, so that no later run waits for it.

    Parameters
    ----------
    dims
        The dimensions to compile for, such as 2,3,5. The code that all dimensions above 8
        share is always included.
    """
    if not re.fullmatch(r"\s*[1-9][0-9]{0,3}\s*(,\s*[1-9][0-9]{0,3}\s*)*", dims):
        raise ValueError(f"--dims must be dimensions with commas between, as 2,3,5, not {dims!r}")
    if numba.config.DISABLE_JIT:
        raise ValueError("nothing can be compiled while NUMBA_DISABLE_JIT is set")
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(
            f"cannot write to {folder}: name another folder in NUMBA_CACHE_DIR"
        ) from error
    chosen = {min(int(p), UNBUILT) for p in dims.split(",")} | {UNBUILT}
    with progress_bars() as progress:
        compile_versions(missing_versions(chosen), progress)
    print(f"The compiled code is in {folder}")


def missing_versions(dims: Iterable[int]) -> set[Version]:
    with noting_versions() as versions:
        for p in dims:
            list(rehearse(p))
    return {
        (kernel, signature) for kernel, signature in versions if not kernel.cache.read(signature)
    }


def compile_versions(versions: set[Version], progress: Progress) -> None:
    """The slowest go first, so that the cores finish together."""
    ordered = sorted(versions, key=lambda each: (-compile_seconds(each[0]), each[0].__name__))
    pool = ProcessPoolExecutor(thread_count(), multiprocessing.get_context("spawn"))
    try:
        tasks = [pool.submit(_compile, k.__module__, k.__name__, kinds) for k, kinds in ordered]
        progress("Compiling", 0, len(tasks))
        for done, task in enumerate(as_completed(tasks), 1):
            task.result()
            progress("Compiling", done, len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def _compile(module: str, name: str, signature: Signature) -> None:
    kernel = getattr(import_module(module), name)
    kernel.compile(signature)
    if not kernel.cache.read(signature):
        raise OSError(f"could not write compiled code to {cache_folder()}: is the disk full?")
