"""Runs of rows in one flat array, with offsets to say where each begins."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from randset.errors import LimitError
from randset.geometry.threads import in_chunks
from randset.kernels.hulls.direct import gather_runs
from randset.tolerances import MAX_RESULT_BYTES
from randset.types import Ints


def plain(array: NDArray[Any]) -> NDArray[Any]:
    """An array of the one layout that the kernels are compiled for."""
    return array if array.flags.carray else array.copy()


def offsets_of(counts: Ints) -> Ints:
    offsets = np.zeros(len(counts) + 1, np.int64)
    if len(counts) == 1:  # The ufunc takes several times as long.
        offsets[1] = counts[0]
    else:
        np.add.accumulate(counts, out=offsets[1:])
    return offsets


@functools.lru_cache(256)
def one_run(length: int) -> Ints:
    """The offsets of a single run, which are shared."""
    return np.array([0, length])


def counts_of(offsets: Ints) -> Ints:
    return offsets[1:] - offsets[:-1]


def longest(offsets: Ints) -> int:
    """The most rows in a run."""
    if len(offsets) == 2:
        return int(offsets.item(1) - offsets.item(0))
    return int(counts_of(offsets).max(initial=0))


def owners(offsets: Ints) -> Ints:
    """The run that each row belongs to."""
    return np.arange(len(offsets) - 1).repeat(counts_of(offsets))


def window(offsets: Ints, start: int, stop: int) -> Ints:
    """The offsets of runs `start` to `stop`. A single run stands for all of them."""
    return offsets if len(offsets) == 2 else offsets[start : stop + 1]


def check_size(size: float) -> None:
    if size > MAX_RESULT_BYTES:
        raise LimitError(
            f"the result would take more than {MAX_RESULT_BYTES >> 30} GiB: "
            "work on fewer sets at a time"
        )


def gather(rows: NDArray[Any], offsets: Ints, indices: Ints) -> tuple[NDArray[Any], Ints]:
    """The chosen runs and their offsets."""
    chosen = offsets_of(offsets[indices + 1] - offsets[indices])
    width = math.prod(rows.shape[1:])
    check_size(chosen[-1] * width * rows.itemsize)
    result = np.empty((chosen[-1], *rows.shape[1:]), rows.dtype)
    gather_runs(rows.reshape(-1), offsets, width, indices, result.reshape(-1))
    return result, chosen


def join(pieces: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """`numpy.concatenate` on all threads, since the copy would be a batch's serial part."""
    if len(pieces) == 1:
        return pieces[0]
    starts = offsets_of(np.array([len(piece) for piece in pieces]))
    result = np.empty((starts[-1], *pieces[0].shape[1:]), pieces[0].dtype)

    def copy(first: int, last: int) -> None:
        np.concatenate(pieces[first:last], out=result[starts[first] : starts[last]])

    in_chunks(copy, len(pieces), result.nbytes / len(pieces) / 4)
    return result


def join_each(pieces: Sequence[tuple[Any, ...]]) -> tuple[Any, ...]:
    """`join` for pieces that have several arrays each."""
    return pieces[0] if len(pieces) == 1 else tuple(map(join, zip(*pieces, strict=True)))


def interleave(
    left: NDArray[Any], left_offsets: Ints, right: NDArray[Any], right_offsets: Ints, count: int
) -> tuple[NDArray[Any], Ints]:
    """Each run of `left` followed by the same run of `right`. A single run broadcasts."""
    lefts, rights = len(left_offsets) - 1, len(right_offsets) - 1
    order = np.empty((count, 2), np.int64)
    order[:, 0], order[:, 1] = np.arange(lefts), lefts + np.arange(rights)
    both = np.concatenate([left_offsets, len(left) + right_offsets[1:]])
    rows, offsets = gather(np.concatenate([left, right]), both, order.reshape(-1))
    return rows, offsets[::2].copy()
