"""When a kernel is compiled: once running it as Python would cost a fair share of compiling it.

This is the ski-rental rule. It applies only to a call for which no code is loaded, so a warm call
never comes here.
"""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numpy.lib.array_utils import byte_bounds

from randset.kernels.cache import Signature
from randset.kernels.jobs import chunk_count
from randset.kernels.tuples import with_names
from randset.kernels.uncompiled.running import leaves, run_uncompiled
from randset.kernels.uncompiled.translation import parts

Version = tuple[Any, Signature]
"""A kernel, and the types of the arguments that it is compiled for."""

# Compiling takes a second to start, and another for so much bytecode. More takes longer than in
# proportion, since a part is optimised again in each of its callers.
_BYTES_IN_A_SECOND, _GROWTH = 3800, 1.4
_FAIR_SHARE = 0.5
_NOTING_SECONDS = 20.0  # for one call, while versions are noted
_MOST_BYTES = 2**25  # of the arrays that an uncompiled call would copy

# What the kernels of a module, or else of a package, are for.
_SUBJECTS = {
    "convex": "distances and nearest points",
    "convex.ascent": "Chebyshev centres",
    "convex.centre_line": "capacity",
    "convex.halfspaces": "intersections of halfspaces",
    "convex.meeting": "capacity",
    "convex.simplex": "capacity",
    "convex.support": "support functions and containment",
    "convex.touching": "tests of whether sets meet",
    "cuts": "intersections",
    "faces": "volumes, moments and uniform samples",
    "faces.radial": "integrals",
    "forms": "sets whose faces are not built",
    "hulls": "convex hulls",
    "hulls.clipping": "intersections of polygons",
    "hulls.direct": "boxes, and copies of sets",
    "hulls.moving": "moved and scaled sets",
    "hulls.polygons": "polygons",
    "hulls.triangles": "convex hulls of scattered points in 3 dimensions",
    "sums": "Minkowski sums",
    "walks": "random walks",
}

_logger = logging.getLogger("randset")
_noted: list[set[Version]] = []
_aliases: set[Version] = set()  # with plain tuples, which share the code of the named ones


def compile_seconds(dispatcher: Any) -> float:
    """A rough guess at how long one version of a kernel takes to compile."""
    size = sum(len(part.__code__.co_code) for part in parts(dispatcher.py_func))
    return 1.0 + float((size / _BYTES_IN_A_SECOND) ** _GROWTH)


def compile_when_it_repays(dispatcher: Any) -> Any:
    # Numba calls this when it has no code for the arguments, and then calls what it returns.
    dispatcher._compile_for_args = lambda *_: partial(_call, dispatcher)
    return dispatcher


@contextmanager
def noting_versions() -> Iterator[set[Version]]:
    """Collect the versions that calls have no code for, and put off compiling them."""
    _noted.append(set())
    try:
        yield _noted[-1]
    finally:
        _noted.pop()


def _always_compiles() -> bool:
    setting = os.environ.get("RANDSET_COMPILE", "").strip() or "auto"
    if setting not in ("auto", "always"):
        raise ValueError(f"RANDSET_COMPILE must be auto or always, not {setting!r}")
    return setting == "always"


def _call(dispatcher: Any, *given: Any) -> Any:
    function, stored = dispatcher.py_func, dispatcher.cache
    arguments = with_names(function, given)
    signature = tuple(map(numba.typeof, arguments))
    if signature not in dispatcher.overloads and not stored.read(signature):
        allowed = _seconds_allowed(dispatcher, signature)
        if allowed > 0.0 and _size(arguments) <= _MOST_BYTES:
            start = time.thread_time()
            try:
                return run_uncompiled(function, arguments, allowed)
            except Exception:  # Whatever stopped the twin, compiled code gives the answer.
                _logger.debug("%s did not finish uncompiled", function.__name__, exc_info=True)
            finally:
                stored.add_seconds(signature, time.thread_time() - start)
        _explain(describe(dispatcher, signature))
    compiled = dispatcher.compile(signature)
    with global_compiler_lock:
        kinds = tuple(map(numba.typeof, given))
        if kinds != signature and (dispatcher, kinds) not in _aliases:
            _aliases.add((dispatcher, kinds))
            dispatcher._insert([kind._code for kind in kinds], compiled, False)
    return compiled(*arguments)


def _seconds_allowed(dispatcher: Any, signature: Signature) -> float:
    if _noted:
        _noted[-1].add((dispatcher, signature))
        return _NOTING_SECONDS
    if _always_compiles():
        return 0.0
    share = _FAIR_SHARE * compile_seconds(dispatcher)
    spent: float = dispatcher.cache.seconds_uncompiled(signature)
    # One slow chunk shows that its whole job would take too long.
    return min(share - spent, share / chunk_count.get())


def _size(arguments: tuple[Any, ...]) -> int:
    bounds = (byte_bounds(each) for each in leaves(arguments) if isinstance(each, np.ndarray))
    return sum(high - low for low, high in bounds)


def _axes(kind: Any, name: str) -> Iterator[int]:
    if name == "axes":
        yield len(kind)
    elif isinstance(kind, numba.types.BaseNamedTuple):
        for field, member in zip(kind.fields, kind, strict=True):
            yield from _axes(member, field)


def describe(dispatcher: Any, signature: Signature) -> str:
    """What one version of a kernel is for, such as "convex hulls in 3 dimensions"."""
    function = dispatcher.py_func
    module = function.__module__.removeprefix("randset.kernels.")
    subject = _SUBJECTS.get(module) or _SUBJECTS.get(module.partition(".")[0], function.__name__)
    if "complex128" in str(signature):
        return f"{subject} in high precision"
    named = zip(signature, function.__code__.co_varnames, strict=False)
    p = next((p for kind, name in named for p in _axes(kind, name)), None)
    if p is None:
        return subject
    return f"{subject} in {p or '5 or more'} dimension{'' if p == 1 else 's'}"


@cache
def _explain(subject: str) -> None:
    _logger.warning("Compiling the code for %s. Later runs will not wait for it.", subject)
