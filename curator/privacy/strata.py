"""Which of a few public ranges each row's value lies in."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from randset.types import Floats, Ints

_LEADING_BITS = 16  # the sign, the exponent and four binary digits
_FEW_VALUES, _MOST_STEPS = 4096, 8


class Strata:
    """The ranges between increasing, finite `edges`. A value on an edge is in the lower one."""

    def __init__(self, edges: Floats) -> None:
        self.edges = edges

    def of(self, values: Floats) -> Ints:
        """How many edges are below each value, which must not be NaN.

        A binary search mispredicts most of its branches. So the leading bits of a value look up
        the edges that it has surely passed, and only the next few are compared with it.
        """
        if values.size < _FEW_VALUES or self._table[1] > _MOST_STEPS:
            return self.edges.searchsorted(values)
        (passed, steps), edges = self._table, np.append(self.edges, np.inf)
        strata = passed.take(np.asarray(values, float).view(np.int64) >> 64 - _LEADING_BITS)
        for _ in range(steps):
            strata += edges.take(strata) < values
        return strata

    @cached_property
    def _table(self) -> tuple[Ints, int]:
        """By leading bits, the edges below all such values; and the most that lie among them."""
        first = np.arange(1 << _LEADING_BITS, dtype=np.uint64) << 64 - _LEADING_BITS
        ends = first.view(float), (first | (1 << 64 - _LEADING_BITS) - 1).view(float)
        ends = ends[0], np.where(np.isnan(ends[1]), *ends)  # ±inf shares its bits with NaNs
        least, most = (self.edges.searchsorted(f(*ends)) for f in (np.minimum, np.maximum))
        return least, int((most - least).max())
