"""Small sets of indices as the bits of a whole number."""

from typing import Any

import numpy as np

from randset.kernels.compiler import inlined
from randset.kernels.forms.lanes import LANES, copies, if_greater, load, plus, total
from randset.kernels.intrinsics import popcount
from randset.types import Floats

WORD = 32  # bits, which a sum of floats holds exactly
POWERS: Floats = np.ldexp(1.0, np.arange(WORD))


@inlined
def lowest_bit(mask: int) -> Any:
    return popcount(~mask & (mask - 1))


@inlined
def above(values: Floats, first: int, stop: int, level: float, powers: Floats) -> int:
    """Which of a word of values from `first` on exceed a level. It reads whole lanes of them."""
    weights = copies(0.0)
    for i in range(0, min(stop - first, WORD), LANES):
        weights = plus(weights, if_greater(load(values, first + i), level, load(powers, i), 0.0))
    return int(total(weights))
