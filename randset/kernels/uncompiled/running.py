"""An uncompiled call works on copies of its arrays, so one that is given up leaves no trace."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from randset.kernels.uncompiled.arrays import wrap
from randset.kernels.uncompiled.scalars import Single
from randset.kernels.uncompiled.translation import limit_time, twin

_MARGIN = 64  # bytes, by which a vector may pass an array's end


def leaves(value: Any) -> Iterator[Any]:
    """What is in nested tuples. An empty tuple is a leaf."""
    if isinstance(value, tuple) and value:
        for item in value:
            yield from leaves(item)
    else:
        yield value


class _Block:
    """A copy of a stretch of memory, which arrays that overlap go on sharing."""

    def __init__(self, low: int, high: int, arrays: list[Any]) -> None:
        self._start, self._arrays = low - low % 16, arrays  # Items keep their alignment.
        self._before = bytes(low % 16) + ctypes.string_at(low, high - low) + bytes(_MARGIN)
        self._after = bytearray(self._before)

    def _view(self, array: Any, memory: Any) -> Any:
        offset = array.ctypes.data - self._start
        return np.ndarray(array.shape, array.dtype, memory, offset, array.strides)

    def copies(self) -> dict[int, Any]:
        return {id(array): self._view(array, self._after) for array in self._arrays}

    def write_back(self) -> None:
        """Only what has changed, since other threads write to other parts of the same arrays."""
        for array in self._arrays if self._after != self._before else ():
            if array.flags.writeable:
                views = array, self._view(array, self._before), self._view(array, self._after)
                target, old, new = (view[..., None].view(np.uint8) for view in views)
                np.copyto(target, new, where=old != new)


def _blocks(arguments: tuple[Any, ...]) -> list[_Block]:
    arrays = [each for each in leaves(arguments) if isinstance(each, np.ndarray) and each.size]
    stretches: list[list[Any]] = []
    for array in sorted(arrays, key=byte_bounds):
        low, high = byte_bounds(array)
        if not stretches or low >= stretches[-1][1]:
            stretches.append([low, high, []])
        stretches[-1][1] = max(stretches[-1][1], high)
        stretches[-1][2].append(array)
    return [_Block(*stretch) for stretch in stretches]


def _converted(value: Any, copies: dict[int, Any]) -> Any:
    if isinstance(value, np.ndarray):
        return wrap(copies.get(id(value), value))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_converted(item, copies) for item in value])
    if isinstance(value, np.generic):
        return Single(value) if isinstance(value, np.float32) else value.item()
    return value


def run_uncompiled(function: Any, arguments: tuple[Any, ...], seconds: float = math.inf) -> Any:
    """Call a kernel's twin. After so many seconds it raises `TimeoutError`."""
    blocks, uncompiled = _blocks(arguments), twin(function)
    copies = {key: copy for block in blocks for key, copy in block.copies().items()}
    limit_time(seconds)
    with np.errstate(all="ignore"):
        result = uncompiled(*_converted(arguments, copies))
    for block in blocks:
        block.write_back()
    return result
