"""Workspaces that are kept between calls."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from randset.kernels.tuples import without_names

Workspace = TypeVar("Workspace")

_SMALL_ROOM = 136  # not a power of two, whose rows would share cache sets

_kept = threading.local()


def kept(allocate: Callable[..., Workspace], *sizes: Any) -> Workspace:
    """This thread's ``allocate(*sizes)``, for kernels: its tuples are `without_names`.

    Making a small workspace costs more than using it.
    """
    own: dict[Any, Workspace] = _kept.__dict__
    if (work := own.get((allocate, sizes))) is None:
        work = own[allocate, sizes] = without_names(allocate(*sizes))
    return work


def with_room(allocate: Callable[..., Workspace], room: int, p: int) -> Workspace:
    """``allocate(room, p)`` or a larger one, which is `kept` if it is small."""
    return kept(allocate, _SMALL_ROOM, p) if room <= _SMALL_ROOM else allocate(room, p)
