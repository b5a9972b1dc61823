"""The limit of the paper's running example, in any dimension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.models.members import Members
from curator.models.protocol import Atoms, ModelBase, checked_thetas
from curator.models.shapes import are_boxes
from randset.types import Bools, Floats, Seed

_MOST_COINS = 12


class RegimeLimit(ModelBase):
    """The hull of the limits of private estimators, each in one of three regimes.

    In each coordinate, an estimator in regime 1 (its noise explodes) is either end of Θ with
    probability ½. In regime 2 (its noise vanishes) it is θ. In regime 3 (its noise settles) it is
    θ plus that noise, clipped to Θ. The default is the running example: on [0, M] the set is
    [0, θ] or [θ, M], and on a box it is a product of such intervals.

    Parameters
    ----------
    space : Polytope
        Θ, a box with sides parallel to the axes.
    regimes : sequence of {1, 2, 3}
        One entry to an estimator. Repeats are independent.
    shared
        Whether an estimator is in one regime for all its coordinates, which makes the set the
        hull of one point to an entry. Otherwise regimes mix freely across coordinates, and the set
        is those points' bounding box.
    scale : float or sequence of float, optional
        The scale of regime 3's noise in the units of θ: one value, or one for each 3 in
        `regimes`. By default a tenth of Θ's width on each axis.
    noise : {"laplace", "gaussian"}, or one for each 3 in `regimes`
        The law of regime 3's noise. A Gaussian's scale is its standard deviation.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> sets, probabilities = model.random_set([0.3]).atoms
    >>> sets.volume, probabilities
    (array([0.3, 0.7]), array([0.5, 0.5]))
    """

    def __init__(
        self,
        space: rs.Polytope,
        regimes: Sequence[int] = (1, 2),
        *,
        shared: bool = False,
        scale: float | Sequence[float] | None = None,
        noise: Literal["laplace", "gaussian"] | Sequence[str] = "laplace",
    ) -> None:
        self.space = space
        self._lower, self._upper = _sides(space)
        self.regimes = tuple(regimes)
        if not self.regimes or not set(self.regimes) <= {1, 2, 3}:
            raise ValueError(f"regimes must list some of 1, 2 and 3, not {list(self.regimes)}")
        self.shared = shared
        settled = self.regimes.count(3)
        self._laws = _one_each("noise", np.asarray(noise), settled)
        if not set(self._laws) <= {"laplace", "gaussian"}:
            raise ValueError(f'noise must be "laplace" or "gaussian", not {noise!r}')
        if scale is None:
            self._scales = np.tile((self._upper - self._lower) / 10, (settled, 1))
        else:
            self._scales = _one_each("scale", np.asarray(scale, dtype=np.float64), settled)
        if not (np.isfinite(self._scales) & (self._scales > 0)).all():
            raise ValueError(f"scale must be positive and finite, not {scale}")

    def members(self, thetas: ArrayLike, rng: Seed = None) -> Members:
        """Draw each estimator at each of the (K, p) `thetas`."""
        values = checked_thetas(thetas, self.space)
        generator = np.random.default_rng(rng)
        shape = len(values), self.regimes.count(1), values.shape[1]
        points = self._without_noise(values, generator.random(shape) < 0.5)
        noisy = np.flatnonzero(np.equal(self.regimes, 3))
        for column, law, scale in zip(noisy, self._laws, self._scales, strict=True):
            draw = generator.laplace if law == "laplace" else generator.normal
            points[:, column] = np.clip(draw(values, scale), self._lower, self._upper)
        repeats = len(set(self.regimes)) < len(self.regimes)
        labels = [
            f"{position} (regime {regime})" if repeats else f"regime {regime}"
            for position, regime in enumerate(self.regimes, start=1)
        ]
        return Members(points, labels)

    def simulate(self, thetas: ArrayLike, rng: Seed = None) -> rs.PolytopeArray:
        """Draw one set for each of the (K, p) `thetas`."""
        return self._sets(self.members(thetas, rng))

    def atoms(self, thetas: ArrayLike) -> Atoms | None:
        """The equally likely sets at each θ, one to each choice of ends in regime 1.

        None under regime 3, or if there are more than 4,096.
        """
        values = checked_thetas(thetas, self.space)
        count, p = values.shape
        coins = self.regimes.count(1) * p
        if 3 in self.regimes or coins > _MOST_COINS:
            return None
        choices = np.arange(2**coins)[:, None] >> np.arange(coins) & 1
        at_upper = np.tile(choices.reshape(2**coins, coins // p, p), (count, 1, 1)) == 1
        points = self._without_noise(np.repeat(values, 2**coins, axis=0), at_upper)
        return Atoms(self._sets(Members(points)), np.full((count, 2**coins), 0.5**coins))

    def log_likelihood(self, output: ArrayLike, thetas: ArrayLike) -> Floats | None:
        """The log density of a lone regime-3 estimator's (p,) `output` at each θ, (K,).

        A coordinate on a face of Θ counts with the probability of being clipped to it. None for
        any other `regimes`.
        """
        if self.regimes != (3,):
            return None
        from scipy import stats

        law = stats.laplace if self._laws[0] == "laplace" else stats.norm
        point, scale = np.asarray(output, dtype=np.float64), self._scales[0]
        noise = (point - checked_thetas(thetas, self.space)) / scale
        terms = np.select(
            [point <= self._lower, point >= self._upper],
            [law.logcdf(noise), law.logsf(noise)],
            law.logpdf(noise) - np.log(scale),
        )
        return np.asarray(terms.sum(axis=1))

    def __repr__(self) -> str:
        return (
            f"<RegimeLimit: regimes {self.regimes} in {len(self._lower)}-D, shared={self.shared}>"
        )

    def _without_noise(self, thetas: Floats, at_upper: Bools) -> Floats:
        points = np.repeat(thetas[:, None], len(self.regimes), axis=1)
        points[:, np.equal(self.regimes, 1)] = np.where(at_upper, self._upper, self._lower)
        return points

    def _sets(self, members: Members) -> rs.PolytopeArray:
        if self.shared:
            return members.sets
        boxes: rs.PolytopeArray = rs.box(members.points.min(axis=1), members.points.max(axis=1))
        return boxes


def _sides(space: rs.Polytope) -> tuple[Floats, Floats]:
    if isinstance(space, rs.Polytope) and space.dim == space.ambient_dim and are_boxes(space):
        return space.bounds
    raise ValueError(
        "space must be a box with sides parallel to the axes: randset.box(lower, upper)"
    )


def _one_each(name: str, values: np.ndarray, count: int) -> np.ndarray:
    if values.ndim > 1 or values.size not in (1, count):
        raise ValueError(f"{name} needs one value, or one for each regime 3 ({count} here)")
    return np.broadcast_to(values, count)
