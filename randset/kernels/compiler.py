"""The decorators that make kernels, and the options that they are compiled with."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, models, register_model

from randset.kernels.cache import attach_cache, source_of
from randset.kernels.dispatch import compile_when_it_repays
from randset.kernels.tuples import with_names
from randset.kernels.uncompiled.running import run_uncompiled

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function with Numba at its first call, to run without the GIL.

    The code is cached on disk, and compiled again after an edit to the function's module or to
    any that it imports from its own package with ``from package.module import name``.

    Examples
    --------
    >>> import randset as rs
    >>> @rs.kernel
    ... def square(x):
    ...     return x * x
    >>> square(3.0)
    9.0
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(Function, attach_cache(numba.njit(**_OPTIONS)(function)))


def loop(function: Function) -> Function:
    """A kernel that Python calls. It never allocates, and small jobs may run it uncompiled."""
    if numba.config.DISABLE_JIT:

        @functools.wraps(function)
        def uncompiled(*given: Any) -> Any:
            return run_uncompiled(function, with_names(function, given))

        vars(uncompiled)["py_func"] = function
        return cast(Function, uncompiled)
    dispatcher = attach_cache(numba.njit(_nrt=False, **_OPTIONS)(function))
    return cast(Function, compile_when_it_repays(dispatcher))


def step(function: Function) -> Function:
    """A part of a `loop`, which only kernels call."""
    return _part(function)


def inlined(function: Function) -> Function:
    """Like `step`, for a part that costs less than a call."""
    return _part(function, forceinline=True)


def view(function: Function) -> Function:
    """Like `inlined`, for a part that returns a slice, which needs references counted otherwise."""
    return _part(function, inline="always")


def twinned(definition: Callable[..., Any], twin: Callable[..., Any]) -> Any:
    """An intrinsic, and the Python function that gives the same bits in an uncompiled kernel."""
    operation = intrinsic(definition)
    operation.twin = twin
    return operation


def _part(function: Function, **options: Any) -> Function:
    source_of(function.__module__)  # Its twin must not see later edits.
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    # Numba would compile a copy for each integer constant and width that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: template(tuple(map(_plain, kinds)), named)
    return cast(Function, dispatcher)


class Fixed(numba.types.IntegerLiteral):  # type: ignore[misc]
    """A length that every part it is passed to should be compiled for."""


register_model(Fixed)(models.IntegerModel)


def _plain(kind: Any) -> Any:
    if isinstance(kind, Fixed):
        return kind
    return numba.int64 if isinstance(kind, numba.types.Integer) else numba.types.unliteral(kind)
