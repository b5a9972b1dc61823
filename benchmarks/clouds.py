"""Seeded families of point clouds for the geometry jobs."""

from dataclasses import dataclass

import numpy as np

from randset.types import Floats


@dataclass(frozen=True)
class Clouds:
    """Clouds of `count` Gaussian points about `center`, with standard deviation `spread`.

    With `span`, each cloud lies in a random subspace of that dimension. With `lattice`, its
    points are rounded to whole numbers, so that many are repeated or coplanar.
    """

    ambient_dim: int
    count: int = 12
    span: int | None = None
    lattice: bool = False
    center: float = 0.0
    spread: float = 1.0

    def __call__(self, size: int, seed: int = 0) -> Floats:
        """An array of shape (size, count, ambient_dim)."""
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(size, self.count, self.span or self.ambient_dim))
        if self.span:
            points = points @ rng.normal(size=(size, self.span, self.ambient_dim))
        if self.lattice:
            points = np.clip(np.round(2 * points), -2, 2)
        return self.center + self.spread * points

    def __str__(self) -> str:
        traits = {
            f"{self.count} points": self.count != 12,
            f"flat in {self.span}-D": self.span,
            "lattice": self.lattice,
            "small and far": self.center,
            f"p = {self.ambient_dim}": True,
        }
        return ", ".join(trait for trait, holds in traits.items() if holds)

    @property
    def max_size(self) -> int:
        """The largest batch worth timing: about 16 MB of points."""
        return min(50_000, 2_000_000 // (self.count * self.ambient_dim))
