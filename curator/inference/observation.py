"""One published output, with the model, the selection rule and the prior that explain it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.inference.priors import Prior
from curator.inference.space import ScaledSpace
from curator.models.members import Members, as_sets
from curator.models.protocol import Model
from randset.types import Floats

Selection: TypeAlias = Literal["uniform", "centroid"] | Callable[[Any], ArrayLike]


class ImpossibleOutputError(ValueError):
    """No θ that the prior allows gives the published output, or does so often enough to find.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> curator.posterior(model, [1.5], selection="uniform")
    Traceback (most recent call last):
    curator.inference.observation.ImpossibleOutputError: the model cannot produce the ...
    """


def impossible(output: Floats, prior: Prior, reason: str) -> ImpossibleOutputError:
    where = "in the space" if prior.is_flat else "that the prior allows"
    return ImpossibleOutputError(
        f"the model cannot produce the output {output.tolist()} with this selection "
        f"at any θ {where}: {reason}"
    )


@dataclass(frozen=True)
class Observation:
    model: Model
    space: ScaledSpace
    output: Floats
    selection: Selection
    prior: Prior

    @property
    def is_uniform(self) -> bool:
        return self.selection == "uniform"

    def select(self, batch: rs.PolytopeArray | Members, rng: np.random.Generator) -> Floats:
        """The (K, p) outputs that the curator would publish for these sets."""
        if callable(self.selection):
            points = np.asarray(self.selection(batch), dtype=np.float64)
        elif isinstance(batch, Members) and batch.points.shape[1] == 1:
            points = batch.points[:, 0]
        elif as_sets(batch).is_empty.any():
            raise ValueError("the model gave an empty set, from which nothing can be selected")
        elif self.is_uniform:
            points = as_sets(batch).sample(1, rng=rng)[:, 0]
        else:
            points = as_sets(batch).centroid
        if points.shape != (len(batch), self.space.p) or not np.isfinite(points).all():
            raise ValueError(
                f"the selection must give finite points of shape ({len(batch)}, {self.space.p}) "
                f"for {len(batch)} sets; it gave shape {points.shape}"
            )
        return points
