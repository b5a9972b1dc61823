"""A random subset of finitely many outcomes, such as the equilibria of a game."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from randset.attributes import frozen, unwrap
from randset.geometry.arguments import as_floats
from randset.inference.finite.core_class import core_determining_class
from randset.inference.finite.flows import overfull_outcomes
from randset.inference.finite.likelihood import ArtsteinTest, likelihood_ratio_test
from randset.random.chunks import checked_count
from randset.random.frames import checked_labels, frame
from randset.random.terms import PROBABILITY_SUM_SLACK
from randset.types import Bools, Floats, Seed

if TYPE_CHECKING:
    import pandas as pd

ARTSTEIN_SLACK = 1e-10
"""An inequality that fails by no more than this holds, but for rounding."""

_FEW_OUTCOMES = 6
"""Up to this many outcomes, trying every subset is quick and needs nothing compiled."""


class FiniteRandomSet:
    """A random subset T of n outcomes, at one parameter value or at G of them.

    Sets of outcomes are rows of n booleans. With G parameter values, every result gains a leading
    axis G.

    Parameters
    ----------
    subsets
        (K, n) booleans, a row for each value that T can take. A row may be empty, as when a game
        has no equilibrium, and then no distribution is a selection.
    probabilities
        (K,) or (G, K) probabilities of those rows.

    Examples
    --------
    >>> import randset as rs
    >>> T = rs.FiniteRandomSet([[1, 0, 0], [0, 1, 1], [0, 0, 1]], [0.5, 0.3, 0.2])
    >>> T.containment([0, 1, 1]), T.capacity([0, 1, 0])
    (0.5, 0.3)
    >>> T.selects([0.5, 0.1, 0.4]), T.selects([0.5, 0.4, 0.1])
    (True, False)
    """

    def __init__(self, subsets: ArrayLike, probabilities: ArrayLike) -> None:
        members = _booleans(subsets, "subsets")
        if members.ndim != 2 or members.size == 0:
            raise ValueError(f"subsets has shape {members.shape}: expected (K, n)")
        self._subsets = members
        self._masses, self._single = _distributions(probabilities, len(members), "probabilities")

    @property
    def subsets(self) -> Bools:
        """The (K, n) values that T can take."""
        return frozen(self._subsets)

    @property
    def probabilities(self) -> Floats:
        """Their (K,) or (G, K) probabilities."""
        return frozen(unwrap(self._masses, self._single))

    def containment(self, tests: ArrayLike) -> float | Floats:
        """Return P(T ⊂ K) for each of the (m, n) test sets K, or for one of shape (n,)."""
        return self._probability(~(self._subsets @ ~self._tests(tests).T))

    def capacity(self, tests: ArrayLike) -> float | Floats:
        """Return P(T meets K) for each of the (m, n) test sets K, or for one of shape (n,)."""
        return self._probability(self._subsets @ self._tests(tests).T)

    def core_determining_class(self) -> Bools:
        """Return the fewest (m, n) test sets whose Artstein inequalities imply all the others.

        One class serves every parameter value. Above 20 linked outcomes there is a `LimitError`
        if the realizations have too many unions.
        """
        return core_determining_class(self._subsets[self._masses.any(axis=0)])

    def violation(self, distribution: ArrayLike) -> float | Floats:
        """Return the most by which P(T ⊂ K) exceeds the distribution's probability of a set K.

        `distribution` is (n,), or (G, n) for one at each parameter value. The answer is 0 for a
        selection, and otherwise the distance in total variation to the nearest selection.
        """
        shares, single = _distributions(distribution, self._subsets.shape[1], "distribution")
        return cast("float | Floats", unwrap(self._worst_sets(shares)[1], single and self._single))

    def selects(
        self, distribution: ArrayLike, *, tolerance: float = ARTSTEIN_SLACK
    ) -> bool | Bools:
        """Tell whether some way of picking an outcome from T has this distribution.

        By Artstein's theorem it does exactly when there is no `violation`. A grid seldom meets an
        identified set that has no interior, so a `tolerance` of about one step's worth finds it.
        """
        if not tolerance >= 0:
            raise ValueError(f"tolerance must be zero or more, not {tolerance}")
        return self.violation(distribution) <= tolerance

    def test(self, counts: ArrayLike, *, draws: int = 999, rng: Seed = None) -> ArtsteinTest:
        """Test that the (n,) `counts` of independent outcomes come from some selection of T.

        Only the inequalities that bind at the best fit count, so slack ones cost no power. `rng`
        breaks ties, and seeds the `draws` that replace χ² where expected counts are small.
        """
        seen, n = as_floats(counts, "counts"), self._subsets.shape[1]
        if seen.shape != (n,):
            raise ValueError(f"counts has shape {seen.shape}, but there are {n} outcomes")
        if not (np.isfinite(seen) & (seen >= 0) & (seen == seen.round())).all() or not seen.any():
            raise ValueError("counts must be whole numbers of observations, and not all zero")
        draws, generator = checked_count("draws", draws), np.random.default_rng(rng)
        results = likelihood_ratio_test(self._subsets, self._masses, seen, draws, generator)
        worst, shortfall = self._worst_sets(seen[None] / seen.sum())
        witness = worst & (shortfall > ARTSTEIN_SLACK)[:, None]
        return ArtsteinTest(*(unwrap(each, self._single) for each in (*results, witness)))

    def to_frame(
        self, tests: ArrayLike | None = None, *, names: Sequence[object] | None = None
    ) -> pd.DataFrame:
        """Return the containment and capacity of each test set, labelled by its outcomes' `names`.

        The default `tests` are the core-determining class.
        """
        sets = self.core_determining_class() if tests is None else np.atleast_2d(self._tests(tests))
        outcomes = np.array(
            [str(name) for name in checked_labels(names, sets.shape[1], "outcomes")]
        )
        labels = ["{" + ", ".join(outcomes[row]) + "}" for row in sets]
        columns = {"containment": self.containment(sets), "capacity": self.capacity(sets)}
        values = {} if self._single else {"value": range(len(self._masses))}
        return frame(
            {name: np.ravel(each) for name, each in columns.items()}, **values, test=labels
        )

    def __repr__(self) -> str:
        count, n = self._subsets.shape
        values = "" if self._single else f", at {len(self._masses):,} parameter values"
        return f"<FiniteRandomSet: {count:,} subsets of {n:,} outcomes{values}>"

    def _tests(self, tests: ArrayLike) -> Bools:
        sets, n = _booleans(tests, "tests"), self._subsets.shape[1]
        if sets.ndim not in (1, 2) or sets.shape[-1] != n:
            raise ValueError(f"tests has shape {sets.shape}: expected ({n},) or (m, {n})")
        return sets

    def _probability(self, happened: Bools) -> float | Floats:
        # The ratio makes a sure event exactly 1, however the probabilities round.
        chance = self._masses @ happened
        shares = chance / (chance + self._masses @ ~happened)
        return cast("float | Floats", unwrap(shares, self._single))

    def _worst_sets(self, shares: Floats) -> tuple[Bools, Floats]:
        """Return the (G, n) sets whose share falls furthest below P(T ⊂ K), and by how much."""
        counts, n = (len(self._masses), len(shares)), shares.shape[1]
        if 1 not in counts and counts[0] != counts[1]:
            raise ValueError(
                f"there are {counts[1]} distributions for {counts[0]} parameter values"
            )
        masses, shares = (
            np.broadcast_to(each, (max(counts), each.shape[1])) for each in (self._masses, shares)
        )
        if n <= _FEW_OUTCOMES:
            sets = (np.arange(2**n)[:, None] >> np.arange(n)) % 2 > 0
            worst = sets[(masses @ ~(self._subsets @ ~sets.T) - shares @ sets.T).argmax(axis=1)]
        else:
            one_block = np.zeros(shares.shape, dtype=np.int64)
            worst = overfull_outcomes(self._subsets, masses, shares, one_block)
        inside = ~worst @ self._subsets.T.astype(float) == 0
        return worst, np.maximum((masses * inside).sum(axis=1) - (shares * worst).sum(axis=1), 0.0)


def _booleans(values: ArrayLike, name: str) -> Bools:
    numbers = as_floats(values, name)
    if not ((numbers == 0) | (numbers == 1)).all():
        raise ValueError(f"{name} must be booleans, with one for each outcome")
    return np.asarray(numbers == 1)


def _distributions(values: ArrayLike, width: int, name: str) -> tuple[Floats, bool]:
    """Return rows that sum to 1, and whether there was just the one, of shape (width,)."""
    given = as_floats(values, name)
    if given.ndim not in (1, 2) or given.shape[-1] != width or given.size == 0:
        raise ValueError(f"{name} has shape {given.shape}: expected ({width},) or (G, {width})")
    rows = given.reshape(-1, width)
    # Differences of distribution functions can round to just below zero.
    for row, column in np.argwhere(~(rows >= -ARTSTEIN_SLACK))[:1]:
        place = f"{row}, {column}" if given.ndim == 2 else column
        raise ValueError(f"{name}[{place}] is {rows[row, column]}, not a probability")
    rows = np.maximum(rows, 0.0)
    totals = rows.sum(axis=1)
    for row in np.flatnonzero(np.abs(totals - 1) > PROBABILITY_SUM_SLACK)[:1]:
        which = f"{name}[{row}]" if given.ndim == 2 else name
        raise ValueError(f"{which} must sum to 1, not {totals[row]:.9g}")
    return rows / totals[:, None], given.ndim == 1
