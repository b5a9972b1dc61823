"""A likelihood-ratio test of Artstein's inequalities, from counts of the outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, rel_entr

from randset.inference.finite.flows import overfull_outcomes
from randset.inference.influence import ratio
from randset.inference.results import simulated_pvalue
from randset.random.frames import frame
from randset.random.intervals import error_rate
from randset.types import Bools, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FEW_EXPECTED = 10
"""With fewer observations than this expected in a block, χ² is replaced by simulation."""

_TIE_BREAK = 1e-3
_NOT_WORTH_SIMULATING = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class ArtsteinTest:
    """Whether counts of outcomes fit a `FiniteRandomSet`. With G parameter values, each is (G,).

    Attributes
    ----------
    statistic
        Twice the log-likelihood ratio between the observed shares and the likeliest selection.
    degrees
        The number of independent inequalities that bind at that selection.
    pvalue
        The chance of a statistic as large, if those inequalities are the ones that bind.
    witness
        (n,) or (G, n) booleans: the set of outcomes whose observed share falls furthest below its
        containment probability. It is empty where no share falls below.

    Examples
    --------
    >>> import randset as rs
    >>> result = rs.FiniteRandomSet([[1, 0], [1, 1]], [0.5, 0.5]).test([30, 70], rng=0)
    >>> result.witness, result.pvalue < 0.001
    (array([ True, False]), True)
    """

    statistic: float | Floats
    degrees: int | Ints
    pvalue: float | Floats
    witness: Bools

    def confidence_set(self, level: float = 0.95) -> bool | Bools:
        """Tell which parameter values are not rejected. The true one is, with chance `level`."""
        return self.pvalue > error_rate(level)

    def to_frame(self) -> pd.DataFrame:
        """Return the statistic, its degrees of freedom and the p-value at each parameter value."""
        columns = {name: getattr(self, name) for name in ("statistic", "degrees", "pvalue")}
        return frame(columns, value=range(np.size(self.pvalue)))

    def plot(
        self,
        grid: ArrayLike,
        ax: Axes | None = None,
        *,
        identified: ArrayLike | None = None,
        names: Sequence[object] | None = None,
        level: float = 0.95,
    ) -> Axes:
        """Shade the confidence set over the (G, 2) or (G,) `grid` of parameter values.

        `identified` marks (G,) values to draw in black, such as those that `selects` accepts. To
        project a larger grid, pass two of its columns.
        """
        from randset.plots.estimates import plot_parameter_sets

        layers: dict[str, ArrayLike] = {
            f"{100 * level:g}% confidence set": self.confidence_set(level)
        }
        if identified is not None:
            layers["identified set"] = identified
        return plot_parameter_sets(grid, layers, ax, names)

    def __repr__(self) -> str:
        if np.ndim(self.pvalue) == 0:
            return f"<Artstein test: statistic {self.statistic:.3g}, p = {self.pvalue:.3g}>"
        kept, count = np.count_nonzero(self.confidence_set()), np.size(self.pvalue)
        return f"<Artstein test: {kept:,} of {count:,} values in the 95% confidence set>"


def likelihood_ratio_test(
    subsets: Bools, probabilities: Floats, counts: Floats, draws: int, rng: np.random.Generator
) -> tuple[Floats, Ints, Floats]:
    """Return the (G,) statistics, degrees of freedom and p-values, for (n,) counts.

    As in Cox and Shi's test, only the inequalities that bind at the best fit count towards the
    degrees of freedom.
    """
    # Equal counts would otherwise hide inequalities that bind.
    untied = counts + _TIE_BREAK * rng.uniform(0.5, 1, len(counts))
    blocks, masses = _likeliest_selection(subsets, probabilities, untied)
    size, observed = int(counts.sum()), _block_sums(blocks, counts, len(counts))
    statistic = np.maximum(2 * rel_entr(observed, size * masses).sum(axis=1), 0.0)
    statistic[probabilities[:, ~subsets.any(axis=1)].any(axis=1)] = np.inf
    degrees = np.maximum((masses > 0).sum(axis=1) - 1, 0)
    pvalue = np.where(
        degrees > 0, chdtrc(np.maximum(degrees, 1), statistic), np.isfinite(statistic)
    )

    sparse = ((masses > 0) & (size * masses < FEW_EXPECTED)).any(axis=1)
    for value in np.flatnonzero(sparse & (pvalue > _NOT_WORTH_SIMULATING)):
        shares = masses[value, masses[value] > 0]
        simulated = rng.multinomial(size, shares / shares.sum(), draws)
        ratios = 2 * rel_entr(simulated, size * shares).sum(axis=1)
        pvalue[value] = simulated_pvalue(statistic[value], ratios)
    return statistic, degrees, pvalue


def _likeliest_selection(
    subsets: Bools, probabilities: Floats, counts: Floats
) -> tuple[Ints, Floats]:
    """Return each outcome's block and each block's probability, both (G, n).

    The likeliest selection shares out each block's probability in proportion to the counts. It is
    found by Fujishige's decomposition: wherever such shares would break an inequality, the
    outcomes that get too little become a block of their own.
    """
    n = len(counts)
    blocks = np.zeros((len(probabilities), n), dtype=np.int64)
    masses = np.zeros(blocks.shape)
    active = np.arange(len(blocks))
    while len(active):
        current, supply = blocks[active], probabilities[active]
        top = np.zeros(supply.shape, dtype=np.int64)
        for outcome in range(n):
            np.maximum(top, current[:, [outcome]] * subsets[:, outcome], out=top)
        masses[active] = _block_sums(top, supply, n)
        scale = ratio(masses[active], _block_sums(current, counts, n))
        room = counts * np.take_along_axis(scale, current, axis=1)
        halves = 2 * current + ~overfull_outcomes(subsets, supply, room, current)
        ranks = np.cumsum(_block_sums(halves, np.ones(n), 2 * n) > 0, axis=1) - 1
        blocks[active] = np.take_along_axis(ranks, halves, axis=1)
        active = active[ranks[:, -1] > current.max(axis=1)]
    return blocks, masses


def _block_sums(blocks: Ints, values: Floats, width: int) -> Floats:
    """Add up the values within each row's blocks, which are numbered below `width`."""
    cells = blocks + width * np.arange(len(blocks))[:, None]
    weights = np.broadcast_to(values, blocks.shape).ravel()
    sums = np.bincount(cells.ravel(), weights, width * len(blocks))
    return np.asarray(sums, dtype=float).reshape(-1, width)
