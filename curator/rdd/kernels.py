"""The weighting kernels, as functions of the distance from the cutoff in bandwidths."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from randset.types import Floats

KernelName: TypeAlias = Literal["triangular", "uniform", "epanechnikov", "gaussian"]


@dataclass(frozen=True)
class Kernel:
    """A weight that is 1 at the cutoff and never rises with the distance from it."""

    shape: Callable[[Floats], Floats]
    """The weight at distances from 0 to `reach`."""
    reach: float
    """The distance past which the weight is 0."""
    ik_constant: float
    """The constant of the Imbens–Kalyanaraman bandwidth."""
    degree: int
    """Its degree as a polynomial, or that of the pieces which stand in for it in a ladder."""


KERNELS: dict[str, Kernel] = {
    "triangular": Kernel(lambda a: 1 - a, 1.0, 3.43754, 1),
    "uniform": Kernel(np.ones_like, 1.0, 2.70192, 0),
    "epanechnikov": Kernel(lambda a: 1 - a * a, 1.0, 3.19990, 2),
    "gaussian": Kernel(lambda a: np.exp(-0.5 * a * a), math.inf, 1.25864, 2),
}


def find_kernel(name: str) -> Kernel:
    if name not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {name!r}")
    return KERNELS[name]


def kernel_weights(distances: ArrayLike, kernel: str = "triangular") -> Floats:
    """Return the weight of rows at these distances from the cutoff, measured in bandwidths.

    The weight at the cutoff is 1. The uniform kernel includes the ends of its window.

    Examples
    --------
    >>> from curator import rdd
    >>> rdd.kernel_weights([0, 0.5, -0.5, 2], "triangular")
    array([1. , 0.5, 0.5, 0. ])
    """
    chosen = find_kernel(kernel)
    a = np.abs(np.asarray(distances, dtype=float))
    return np.where(a <= chosen.reach, chosen.shape(np.minimum(a, chosen.reach)), 0.0)
