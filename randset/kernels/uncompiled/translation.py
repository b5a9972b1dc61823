"""The twin of a kernel: its own source, with each operator that Numba treats otherwise replaced.

A twin keeps its file and line numbers, so that tracebacks, debuggers and coverage all work.
"""

import __future__

import ast
import copy
import functools
import inspect
import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from randset.kernels.cache import source_of
from randset.kernels.uncompiled import scalars
from randset.kernels.uncompiled.arrays import cut, wrap

_deadline = ContextVar("deadline", default=math.inf)  # in this thread's processor time
_next_check = ContextVar("next_check", default=math.inf)  # by the clock, which is quicker to read


def limit_time(seconds: float) -> None:
    """A twin that starts a loop after so much more of this thread's time raises `TimeoutError`."""
    _deadline.set(time.thread_time() + seconds)
    _next_check.set(time.perf_counter() + seconds)


def _check_time() -> None:
    left = _deadline.get() - time.thread_time()
    if left <= 0.0:
        raise TimeoutError
    _next_check.set(time.perf_counter() + left)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Div: scalars.divide,
    ast.FloorDiv: scalars.floor_divide,
    ast.Mod: scalars.remainder,
    ast.Pow: scalars.power,
    ast.LShift: scalars.shift_left,
    ast.Invert: scalars.invert,
}
_CHECK = "if __clock() > __next_check(): __check_time()"
_HELPERS = {
    "__clock": time.perf_counter,
    "__next_check": _next_check.get,
    "__check_time": _check_time,
    **{f"__{each.__name__}": each for each in (*_OPERATORS.values(), cut)},
}


def _call(helper: Callable[..., Any], *operands: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(f"__{helper.__name__}", ast.Load()), list(operands), [])


class _Translator(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        # Python folds an expression of literals before Numba sees it.
        if type(node.op) in _OPERATORS and any(type(each) is ast.Name for each in ast.walk(node)):
            return ast.copy_location(_call(_OPERATORS[type(node.op)], node.left, node.right), node)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call(scalars.invert, node.operand) if isinstance(node.op, ast.Invert) else node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if type(node.op) not in _OPERATORS:
            return node
        old = copy.copy(node.target)
        old.ctx = ast.Load()
        new = _call(_OPERATORS[type(node.op)], old, node.value)
        return ast.copy_location(ast.Assign([node.target], new), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        """``a[i, j]`` becomes ``a[i][j]``, and ``a[i, j:]`` a call of `cut`."""
        self.generic_visit(node)
        keys = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if any(isinstance(key, ast.Slice) for key in keys) and isinstance(node.ctx, ast.Load):
            return ast.copy_location(_call(cut, node.value, node.slice), node)
        for key in keys[:-1]:
            node.value = ast.Subscript(node.value, key, ast.Load())
        node.slice = keys[-1]
        return node

    def visit_For(self, node: ast.For | ast.While) -> list[ast.AST]:
        check = ast.parse(_CHECK).body[0]
        for each in ast.walk(check):
            ast.copy_location(each, node.iter if isinstance(node, ast.For) else node.test)
        return [check, self.generic_visit(node)]

    visit_While = visit_For


def _definition(function: FunctionType) -> ast.FunctionDef:
    code = function.__code__
    lines = source_of(function.__module__).decode().splitlines(keepends=True)
    own = "".join(inspect.getblock(lines[code.co_firstlineno - 1 :]))
    (node,) = ast.parse("\n" * (code.co_firstlineno - 1) + own).body
    assert isinstance(node, ast.FunctionDef)
    node.decorator_list = []
    return node


def _names(function: FunctionType) -> dict[str, Any]:
    known = function.__globals__
    return {name: known[name] for name in function.__code__.co_names if name in known}


def _source_function(value: Any) -> FunctionType | None:
    function = getattr(value, "py_func", value)
    return function if isinstance(function, FunctionType) else None


@functools.cache
def parts(function: FunctionType) -> frozenset[FunctionType]:
    """A function, and all that are compiled along with it."""
    callees = filter(None, map(_source_function, _names(function).values()))
    return frozenset([function]).union(*map(parts, callees))


def _stand_in(value: Any) -> Any:
    if hasattr(value, "twin"):
        return value.twin
    if function := _source_function(value):
        return twin(function)
    if isinstance(value, np.ndarray):
        return wrap(value)
    return scalars.STAND_INS.get(value, value) if isinstance(value, (type, ModuleType)) else value


@functools.cache
def twin(function: FunctionType) -> Any:
    """The function as it runs uncompiled, calling the twins of its parts and intrinsics."""
    tree = ast.Module([_Translator().visit(_definition(function))], [])
    file, flags = function.__code__.co_filename, __future__.annotations.compiler_flag
    names = {name: _stand_in(value) for name, value in _names(function).items()}
    namespace = function.__globals__ | names | _HELPERS
    exec(compile(ast.fix_missing_locations(tree), file, "exec", flags), namespace)
    return namespace[function.__name__]
