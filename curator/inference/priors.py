"""Priors on Θ, from distributions, densities, draws, or the text of an option."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import randset as rs
from curator.inference.fitting import fit_mixture
from curator.inference.frame import Frame
from curator.inference.mixture import Mixture
from curator.inference.parts import LogDensity, safe_log, shares
from curator.inference.quadrature import integrate_solid
from randset.types import FilePath, Floats

_LEVELS = np.array([1e-9, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1 - 1e-4, 1 - 1e-9])
_MOST_DRAWS = 50_000
_LEAST_DRAWS = 5
_DISTRIBUTION = re.compile(r"\s*(?:scipy\.)?(?:stats\.)?([a-z]\w*)\s*(?:\((.*)\)|:(.*))?\s*", re.I)


@dataclass(frozen=True)
class Prior:
    """A density on Θ, up to a constant."""

    frame: Frame
    function: LogDensity | None
    landmarks: Floats
    """(l, p) points that say at what scale to look for the mass."""

    @property
    def is_flat(self) -> bool:
        return self.function is None

    def log_density(self, thetas: Floats) -> Floats:
        if self.function is None or not len(thetas):
            return np.zeros(len(thetas))
        values = np.asarray(self.function(thetas), dtype=np.float64)
        if values.size != len(thetas):
            raise ValueError(
                f"the prior must give one density for each row of an (n, {self.frame.p}) array; "
                f"for n = {len(thetas)} it gave shape {values.shape}"
            )
        if not (values < np.inf).all():
            theta = thetas[(values < np.inf).argmin()].tolist()
            raise ValueError(f"the prior's density is negative, infinite or NaN at θ = {theta}")
        return values.ravel()

    def outline(self, rng: np.random.Generator) -> Mixture:
        """A law that is easy to draw from and somewhat wider than the prior."""
        flat = Mixture.flat(self.frame.p)
        if self.is_flat:
            return flat
        part = integrate_solid(self.frame, self.log_density, self.landmarks, rng)
        if not len(part.nodes):
            raise ValueError(
                f"the prior has no mass on the space, from {self.frame.lower.tolist()} to "
                f"{self.frame.upper.tolist()}; its parameters are in the units of θ"
            )
        chosen = rng.choice(len(part.nodes), 2048, p=shares(part.log_masses))
        units = self.frame.to_unit(part.nodes[chosen])
        fit, _ = fit_mixture(self.frame, units, np.ones(len(units)), rng, most=4, steps=10)
        return fit.scaled(0.7, 1.2) + fit.scaled(0.2, 3.0) + flat.scaled(0.1)


def as_prior(prior: Any, frame: Frame, rng: np.random.Generator) -> Prior:
    """Read any of the forms that `curator.posterior` takes."""
    none = np.empty((0, frame.p))
    if prior is None:
        return Prior(frame, None, none)
    if isinstance(prior, str | Path):
        return as_prior(read_prior([prior], frame.p), frame, rng)
    if isinstance(prior, list | tuple) and any(hasattr(law, "cdf") or law is None for law in prior):
        return _independent(prior, frame)
    if hasattr(prior, "ppf") or hasattr(prior, "icdf"):
        return _independent([prior] * frame.p, frame)
    if hasattr(prior, "logpdf"):
        return _joint(prior, frame, rng)
    if callable(prior):
        return Prior(frame, lambda thetas: _log_of(prior(thetas)), none)
    return _from_draws(prior, frame, rng)


def read_prior(specifications: Sequence[FilePath], p: int) -> Any:
    """Turn the values of ``--prior`` into a prior for `curator.posterior`.

    Either one table of draws with columns ``theta1``..``thetap``, or ``scipy.stats`` distributions
    such as ``beta(2, 5)``: one for all coordinates, or one for each. Nothing is evaluated as code.
    """
    if not specifications:
        return None
    if len(specifications) == 1 and Path(specifications[0]).is_file():
        names = [f"theta{j + 1}" for j in range(p)]
        columns = rs.read_columns(specifications[0], names, optional=[f"theta{p + 1}"])
        if len(columns) > p:
            raise ValueError(f"{specifications[0]} has a column theta{p + 1}, but p is {p}")
        return np.column_stack([columns[name] for name in names])
    laws = [_named_distribution(str(text)) for text in specifications]
    return laws[0] if len(laws) == 1 else laws


def _named_distribution(text: str) -> Any:
    from scipy import stats

    if text.strip().lower() in ("uniform", "flat"):
        return None  # on Θ, where scipy's would be on [0, 1]
    found = _DISTRIBUTION.fullmatch(text)
    name = found[1].lower() if found else ""
    family = vars(stats).get("norm" if name == "normal" else name)
    if found is None or not isinstance(family, stats.rv_continuous):
        raise ValueError(
            f"the prior {text!r} is neither a file nor a continuous scipy.stats distribution "
            "such as 'beta(2, 5)' or 'norm(loc=0.4, scale=0.1)'"
        )
    items = [item.rpartition("=") for item in (found[2] or found[3] or "").split(",") if item]
    try:
        values = [float(value) for key, _, value in items if not key]
        return family(*values, **{key.strip(): float(value) for key, _, value in items if key})
    except (TypeError, ValueError):
        shapes = f"{family.shapes}, " if family.shapes else ""
        raise ValueError(f"the prior {text!r} takes the numbers ({shapes}loc, scale)") from None


def _independent(laws: Sequence[Any], frame: Frame) -> Prior:
    from scipy.stats import uniform

    if len(laws) != frame.p:
        raise ValueError(f"the prior has {len(laws)} distributions for {frame.p} coordinates of θ")
    sides = zip(laws, frame.lower, frame.width, strict=True)
    laws = [uniform(lower, width) if law is None else law for law, lower, width in sides]
    if not all(hasattr(law, "logpdf") for law in laws):
        raise ValueError("the prior must be made of continuous distributions")
    try:
        with np.errstate(invalid="ignore"):
            marks = [(law.ppf if hasattr(law, "ppf") else law.icdf)(_LEVELS) for law in laws]
    except (TypeError, ValueError):
        raise ValueError(
            "each distribution of the prior needs one value for each parameter"
        ) from None
    if np.isnan(marks).any():
        raise ValueError("a distribution of the prior has invalid parameters")

    def log_density(thetas: Floats) -> Floats:
        return np.asarray(sum(law.logpdf(x) for law, x in zip(laws, thetas.T, strict=True)))

    return Prior(frame, log_density, np.column_stack(marks))


def _joint(law: Any, frame: Frame, rng: np.random.Generator) -> Prior:
    from scipy.stats import gaussian_kde

    if isinstance(law, gaussian_kde):
        draws, function = law.dataset.T, lambda thetas: law.logpdf(thetas.T)
    elif hasattr(law, "rvs"):
        draws, function = law.rvs(size=1000, random_state=rng).reshape(1000, -1), law.logpdf
    else:
        draws, function = np.array([frame.lower]), law.logpdf
    if draws.shape[1] != frame.p:
        raise ValueError(f"the prior has {draws.shape[1]} coordinates, and θ has {frame.p}")
    return Prior(frame, function, np.quantile(draws, _LEVELS, axis=0))


def _log_of(densities: Any) -> Floats:
    values = np.asarray(densities, dtype=np.float64)
    return safe_log(np.where(values < 0, np.nan, values))


def _from_draws(prior: Any, frame: Frame, rng: np.random.Generator) -> Prior:
    try:
        draws = np.asarray(prior, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("the prior must be a distribution, a density function or draws") from None
    draws = draws[:, None] if draws.ndim == 1 and frame.p == 1 else draws
    if draws.ndim != 2 or draws.shape[1] != frame.p:
        raise ValueError(f"the prior's draws must have shape (n, {frame.p}), not {draws.shape}")
    finite = np.isfinite(draws).all(axis=1)
    if not finite.all():
        raise ValueError(f"draw {finite.argmin() + 1} of the prior is missing or infinite")
    draws = draws[frame.contains(draws)]
    if len(draws) < _LEAST_DRAWS or not np.ptp(draws, axis=0).all():
        raise ValueError(
            f"the prior needs at least {_LEAST_DRAWS} draws inside the space that vary in every "
            f"coordinate; {len(draws)} are inside"
        )
    units = frame.to_unit(rng.permutation(draws)[:_MOST_DRAWS])
    # Without a least width, rounded draws would each become a spike.
    distinct = min(len(np.unique(column)) for column in units.T)
    narrowest = max(0.1 * len(units) ** (-1 / (frame.p + 4)), min(2.5 / distinct, 0.7))
    fit, _ = fit_mixture(frame, units, np.ones(len(units)), rng, most=8, narrowest=narrowest)
    return Prior(
        frame,
        lambda thetas: fit.log_density(frame.to_unit(thetas)),
        np.quantile(draws, _LEVELS, axis=0),
    )
