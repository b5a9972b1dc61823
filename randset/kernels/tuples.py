"""A kernel takes a plain tuple wherever it is annotated with a named one.

Numba spends microseconds on the names of a tuple in every call, which is most of a small job.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

Value = TypeVar("Value")


def without_names(value: Value) -> Value:
    """The same nested tuples, plain. Only a kernel can still read their fields by name."""
    return cast(Value, tuple(map(without_names, value))) if isinstance(value, tuple) else value


def with_names(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    kinds = map(function.__annotations__.get, function.__code__.co_varnames)
    return tuple(map(_named, kinds, arguments))


def _named(kind: Any, value: Any) -> Any:
    if type(value) is not tuple:
        return value
    if hasattr(kind, "_fields"):
        return kind._make(map(_named, kind.__annotations__.values(), value))
    return tuple(map(_named, get_args(kind), value)) if len(get_args(kind)) == len(value) else value
