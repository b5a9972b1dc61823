"""A sharp design to simulate from, by default that of the paper's Monte Carlo study."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval

from randset.types import Floats, Seed


@dataclass(frozen=True)
class Design:
    """x uniform on [−1, 1] around the cutoff 0, a polynomial on each side, and uniform errors.

    Examples
    --------
    >>> from curator import rdd
    >>> design = rdd.Design(below=(0.0, 1.0), above=(2.0, 1.0), error_sd=0.1)
    >>> x, y = design.sample(500, rng=0)
    >>> design.effect, x.shape
    (2.0, (500,))
    """

    below: tuple[float, ...] = (0.35, 1.27, 7.18, 20.21, 21.54, 7.33)
    """The coefficients of E[y | x] below the cutoff, from the constant up."""
    above: tuple[float, ...] = (0.65, 0.84, -3.0, 7.99, -9.01, 3.56)
    error_sd: float = 0.12952

    @property
    def effect(self) -> float:
        return self.above[0] - self.below[0]

    def sample(self, rows: int, *, rng: Seed = None) -> tuple[Floats, Floats]:
        """Draw x and y, each of shape (rows,)."""
        x, errors = np.random.default_rng(rng).uniform(-1, 1, (2, rows))
        mean = np.where(x < 0, polyval(x, self.below), polyval(x, self.above))
        return x, mean + math.sqrt(3) * self.error_sd * errors


PAPER_DESIGN = Design()
