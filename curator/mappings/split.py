"""Dividing pairs into those for fitting, for choosing and for reporting."""

from math import ceil
from typing import NamedTuple

import numpy as np

from randset.types import Floats, Ints

LEAST_SETS = 10
_KEPT_ASIDE = 0.2
_FEW_THETAS = 25
"""Below this, the held-out θ's alone are too few to stand for the space."""


class Split(NamedTuple):
    """The indices of each part, in random order."""

    fitting: Ints
    choosing: Ints
    held_out: Ints


def split_by_theta(thetas: Floats, rng: np.random.Generator) -> Split:
    """Deal the distinct θ's out 60 : 20 : 20 at random, each with all of its sets.

    A θ in two parts would let a rule be graded on pairs that it was fitted to. But at one or
    two held-out θ's a constant can be exact by luck, so where the θ's are few, a fifth of the sets
    of every other repeated θ is held out as well.
    """
    if len(thetas) < LEAST_SETS:
        raise ValueError(
            f"too few sets: calibration needs at least {LEAST_SETS}, and there are {len(thetas)}"
        )
    order = np.lexsort(thetas.T)
    ordered = thetas[order]
    group = np.append(0, (ordered[1:] != ordered[:-1]).any(axis=1).cumsum())
    distinct = int(group[-1]) + 1
    if distinct < 3:
        raise ValueError(
            "too few distinct values of θ: fitting, choosing and checking each need their own, "
            f"and the sets have only {distinct}"
        )
    aside = max(1, round(_KEPT_ASIDE * distinct))
    part = np.minimum(rng.permutation(distinct)[group] // aside, 2)
    if distinct < _FEW_THETAS:
        for each in range(distinct):
            repeats = np.flatnonzero(group == each)
            if len(repeats) > 1:
                part[rng.choice(repeats, ceil(_KEPT_ASIDE * len(repeats)), replace=False)] = 0
    held_out, choosing, fitting = (rng.permutation(order[part == index]) for index in range(3))
    return Split(fitting, choosing, held_out)
