"""The question that a posterior answers: a model, a selection rule, a prior and one output."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import randset as rs
from curator.inference.frame import Frame
from curator.inference.parts import ImpossibleOutputError
from curator.inference.priors import Prior
from curator.models.members import Members, as_sets
from curator.models.protocol import Model
from randset.types import Floats

Selection: TypeAlias = Literal["uniform", "centroid"] | Callable[[Any], ArrayLike]


@dataclass(frozen=True)
class Problem:
    model: Model
    frame: Frame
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
        if points.shape != (len(batch), self.frame.p) or not np.isfinite(points).all():
            raise ValueError(
                f"the selection must give finite points of shape ({len(batch)}, {self.frame.p}) "
                f"for {len(batch)} sets; it gave shape {points.shape}"
            )
        return points

    def impossible(self, reason: str) -> ImpossibleOutputError:
        where = "in the space" if self.prior.is_flat else "that the prior allows"
        return ImpossibleOutputError(
            f"the model cannot produce the output {self.output.tolist()} with this selection "
            f"at any θ {where}: {reason}"
        )
