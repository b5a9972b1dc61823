"""The disk cache of compiled code, with a file for each version of a kernel.

Numba's own cache runs damaged machine code, misses edits to callees in other files, and does not
read a folder that it cannot write to. Here each file has a checksum, and a module's folder is named
for its source and for that of everything it imports from its package.
"""

import functools
import hashlib
import os
import pickle
import re
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

from randset.atomic import atomic_write

Signature = tuple[Any, ...]

_DIGEST_BYTES = 32
_TICK_SECONDS = 0.005
# Modules that have no bearing on the code that is generated.
_NOT_COMPILED = (__name__, "randset.kernels.dispatch", "randset.kernels.uncompiled.")


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("randset"))


class KernelCache(NullCache):  # type: ignore[misc]
    """A damaged entry counts as missing, and a failed write is ignored."""

    def __init__(self, dispatcher: Any) -> None:
        self._function, self._context = dispatcher.py_func, dispatcher.targetctx
        self._folder = cache_folder() / _fingerprint(self._function.__module__)
        self._seconds: dict[Signature, float] = defaultdict(float)

    def _path(self, signature: Signature, suffix: str) -> Path:
        function = self._function
        closure = dumps([cell.cell_contents for cell in function.__closure__ or ()])
        machine = self._context.codegen().magic_tuple(), sys.version_info[:2], numba.__version__
        key = function.__qualname__, function.__code__.co_firstlineno, closure, signature, machine
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self._folder / f"{function.__name__.strip('<>')}-{digest}.{suffix}"

    def read(self, signature: Signature) -> Any:
        """An entry, or None. Unlike a load, this does not wait for Numba to set up its compiler."""
        with suppress(Exception):  # An entry may name a class that can no longer be imported.
            stored = self._path(signature, "compiled").read_bytes()
            digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            if hashlib.sha256(content).digest() == digest:
                kinds, entry = pickle.loads(content)
                return entry if kinds == signature else None
        return None

    def load_overload(self, signature: Signature, context: Any) -> Any:
        context.refresh()
        entry = self.read(signature)
        return entry and CompileResult._rebuild(context, *entry)

    def save_overload(self, signature: Signature, compiled: Any) -> None:
        if compiled.lifted or compiled.library.has_dynamic_globals:
            return  # It holds addresses in this process.
        content = dumps((signature, compiled._reduce()))
        with suppress(OSError, ValueError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path(signature, "compiled")) as path:
                path.write_bytes(hashlib.sha256(content).digest() + content)

    def seconds_uncompiled(self, signature: Signature) -> float:
        """How long a version has run as Python, in this process and in others.

        That is the length of a file, which processes can add to at once and no damage spoils.
        """
        ticks = 0
        with suppress(OSError):
            ticks = self._path(signature, "uncompiled").stat().st_size
        return max(_TICK_SECONDS * ticks, self._seconds[signature])

    def add_seconds(self, signature: Signature, seconds: float) -> None:
        before = self._seconds[signature]
        self._seconds[signature] = after = before + seconds
        if ticks := int(after / _TICK_SECONDS) - int(before / _TICK_SECONDS):
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with self._path(signature, "uncompiled").open("ab") as file:
                    file.write(bytes(ticks))


def attach_cache(dispatcher: Any) -> Any:
    """Give a dispatcher its `cache`. Code that was typed at a prompt is not kept."""
    dispatcher.cache = KernelCache(dispatcher)
    function = dispatcher.py_func
    if source_of(function.__module__) and Path(function.__code__.co_filename).is_file():
        dispatcher._cache = dispatcher.cache
    return dispatcher


@functools.cache
def source_of(module: str) -> bytes:
    """A module's source, as it was when first asked for."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_bytes() if file and Path(file).is_file() else b""


@functools.cache
def _fingerprint(module: str) -> str:
    source = source_of(module)
    digest = hashlib.sha256(module.encode() + source)
    package = module.partition(".")[0].encode()
    for imported in re.findall(rb"^from (%b\.[\w.]+) import" % package, source, re.MULTILINE):
        if not imported.decode().startswith(_NOT_COMPILED):
            digest.update(_fingerprint(imported.decode()).encode())
    return digest.hexdigest()[:16]


# A child that is forked while another thread compiles would wait for this lock for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
