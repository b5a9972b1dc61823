"""Arrays whose items are Python's own numbers, which are faster than NumPy's and never narrow.

A row of plain numbers is a `memoryview`, and a record is a `ctypes` structure.
"""

import ctypes
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from randset.kernels.uncompiled.scalars import Single

ITEM_TYPES: dict[str, Any] = {"f": Single}
"""By NumPy's type code, the classes of the numbers that a `memoryview` cannot give."""


class Array(dict[int, Any]):
    """Rows and records are views, made when first asked for. A `dict` finds them again quickly."""

    def __init__(self, data: Any) -> None:
        self.data, self.shape, self.itemsize = data, data.shape, data.itemsize

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self.data)))

    def __missing__(self, index: int) -> Any:
        data = self.data
        if data.ndim > 1:
            view = wrap(data[index])
        elif data.dtype.names:
            view = _record_type(data.dtype).from_address(self._addresses[index])
        else:
            return ITEM_TYPES[data.dtype.char](data.item(index))
        super().__setitem__(index, view)
        return view

    def __setitem__(self, index: int, value: Any) -> None:
        if isinstance(value, ctypes.Structure):
            ctypes.memmove(self._addresses[index], ctypes.byref(value), self.itemsize)
        else:
            self.data[index] = value

    @functools.cached_property
    def _addresses(self) -> range:
        first, stride = self.data.ctypes.data, self.data.strides[0]
        return range(first, first + len(self) * stride, stride)

    @functools.cached_property
    def flat(self) -> memoryview:
        return memoryview(self.data.reshape(-1))


def wrap(data: Any) -> Any:
    plain = data.ndim == 1 and data.dtype.char in "dlqiIbB?hHLQ"
    return memoryview(data) if plain else Array(data)


def cut(array: Any, key: Any) -> Any:
    """``array[key]``, for a key with a slice in it."""
    return wrap(array.data[key]) if type(array) is Array else array[key]


def flat_run(array: Any, start: int, count: int) -> Any:
    """A `memoryview` of items in the order of memory. They may lie past the array's end."""
    flat = array.flat if type(array) is Array else array
    if start + count > len(flat):
        flat = as_strided(np.asarray(flat), (start + count,), (flat.itemsize,)).data
    return flat[start : start + count]


@functools.cache
def _record_type(dtype: Any) -> Any:
    def read_as_single(field: Any) -> property:
        return property(lambda record: Single(field.__get__(record)), field.__set__)

    plain: Any = np.ctypeslib.as_ctypes_type(dtype)
    singles = [name for name in dtype.names if dtype[name] == np.float32]
    return type(
        "Record", (plain,), {name: read_as_single(getattr(plain, name)) for name in singles}
    )
