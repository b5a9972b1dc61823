"""How large a job is, for deciding whether to compile. Importing this does not load Numba."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")

chunk_count = ContextVar("chunk_count", default=1)
"""How many calls like the present one the whole job makes."""


def as_chunk(count: int, task: Callable[..., Result], *arguments: Any) -> Result:
    """Call a task as one chunk of a job that has `count` of them."""
    token = chunk_count.set(count)
    try:
        return task(*arguments)
    finally:
        chunk_count.reset(token)
