"""Priors on Θ, from distributions, densities, draws, or the text of an option."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

import randset as rs
from curator.inference.results.measure import LogDensity
from curator.inference.sampling import safe_log
from curator.inference.simulated.em import fit_mixture
from curator.inference.space import ScaledSpace
from randset.types import FilePath, Floats

_LEVELS = np.array([1e-9, 1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1 - 1e-4, 1 - 1e-9])
"""The quantiles of a prior that become its breakpoints."""
_LEAST_DRAWS, _MOST_DRAWS = 5, 50_000  # fewer have no shape; more only slow the fit
_DISTRIBUTION = re.compile(r"\s*(?:scipy\.)?(?:stats\.)?([a-z]\w*)\s*(?:\((.*)\)|:(.*))?\s*", re.I)


class Distribution(Protocol):
    """A continuous distribution of ``scipy.stats``, with its parameters given."""

    def logpdf(self, x: Any, /) -> Any: ...
    def ppf(self, q: Any, /) -> Any: ...


@dataclass(frozen=True)
class Prior:
    """A density on Θ, up to a constant."""

    space: ScaledSpace
    function: LogDensity | None
    breakpoints: Floats
    """(l, p) points at which quadrature first splits each axis, so that it finds the mass."""

    @property
    def is_flat(self) -> bool:
        return self.function is None

    def log_density(self, thetas: Floats) -> Floats:
        if self.function is None or not len(thetas):
            return np.zeros(len(thetas))
        values = np.asarray(self.function(thetas), dtype=np.float64)
        if values.size != len(thetas):
            raise ValueError(
                f"the prior must give one density for each row of an (n, {self.space.p}) array; "
                f"for n = {len(thetas)} it gave shape {values.shape}"
            )
        if not (values < np.inf).all():
            theta = thetas[(values < np.inf).argmin()].tolist()
            raise ValueError(f"the prior's density is negative, infinite or NaN at θ = {theta}")
        return values.ravel()


def as_prior(prior: Any, space: ScaledSpace, rng: np.random.Generator) -> Prior:
    """Read any of the forms that `curator.posterior` takes."""
    none = np.empty((0, space.p))
    if prior is None:
        return Prior(space, None, none)
    if isinstance(prior, str | Path):
        return as_prior(read_prior([prior], space.p), space, rng)
    if (dists := factors_of(prior, space.p)) is not None:
        return _independent(dists, space)
    if hasattr(prior, "logpdf"):
        return _joint(prior, space, rng)
    if callable(prior):
        return Prior(space, lambda thetas: _log_of(prior(thetas)), none)
    return _from_draws(prior, space, rng)


def factors_of(prior: Any, p: int) -> list[Any] | None:
    """Each coordinate's distribution (None if uniform), or None if the prior is not a product."""
    if isinstance(prior, str | Path):
        return factors_of(read_prior([prior], p), p)
    if isinstance(prior, list | tuple) and any(hasattr(d, "cdf") or d is None for d in prior):
        if len(prior) != p:
            raise ValueError(f"the prior has {len(prior)} distributions for {p} coordinates of θ")
        return list(prior)
    return [prior] * p if prior is None or hasattr(prior, "ppf") or hasattr(prior, "icdf") else None


def read_prior(
    specifications: Sequence[FilePath], p: int
) -> Distribution | list[Distribution | None] | Floats | None:
    """Turn the values of ``--prior`` into a prior for `curator.posterior`.

    Either one table of draws with columns ``theta1``..``thetap``, or ``scipy.stats`` distributions
    such as ``beta(2, 5)``: one for all coordinates, or one for each. Nothing is evaluated as code.

    Examples
    --------
    >>> import curator
    >>> float(curator.read_prior(["norm(40, 5)"], 1).ppf(0.5))
    40.0
    """
    if not specifications:
        return None
    if len(specifications) == 1 and Path(specifications[0]).is_file():
        names = [f"theta{j + 1}" for j in range(p)]
        columns = rs.read_columns(specifications[0], names, optional=[f"theta{p + 1}"])
        if len(columns) > p:
            raise ValueError(f"{specifications[0]} has a column theta{p + 1}, but p is {p}")
        return np.column_stack([columns[name] for name in names])
    dists = [_named_distribution(str(text)) for text in specifications]
    return dists[0] if len(dists) == 1 else dists


def _named_distribution(text: str) -> Distribution | None:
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


def _independent(dists: Sequence[Any], space: ScaledSpace) -> Prior:
    from scipy.stats import uniform

    sides = zip(dists, space.lower, space.width, strict=True)
    dists = [uniform(lower, width) if dist is None else dist for dist, lower, width in sides]
    if not all(hasattr(dist, "logpdf") for dist in dists):
        raise ValueError("the prior must be made of continuous distributions")
    try:
        with np.errstate(invalid="ignore"):
            marks = [(dist.ppf if hasattr(dist, "ppf") else dist.icdf)(_LEVELS) for dist in dists]
    except (TypeError, ValueError):
        raise ValueError(
            "each distribution of the prior needs one value for each parameter"
        ) from None
    if np.isnan(marks).any():
        raise ValueError("a distribution of the prior has invalid parameters")

    def log_density(thetas: Floats) -> Floats:
        return np.asarray(sum(dist.logpdf(x) for dist, x in zip(dists, thetas.T, strict=True)))

    return Prior(space, log_density, np.column_stack(marks))


def _joint(dist: Any, space: ScaledSpace, rng: np.random.Generator) -> Prior:
    from scipy.stats import gaussian_kde

    if isinstance(dist, gaussian_kde):
        draws, function = dist.dataset.T, lambda thetas: dist.logpdf(thetas.T)
    elif hasattr(dist, "rvs"):
        draws, function = dist.rvs(size=1000, random_state=rng).reshape(1000, -1), dist.logpdf
    else:
        draws, function = np.array([space.lower]), dist.logpdf
    if draws.shape[1] != space.p:
        raise ValueError(f"the prior has {draws.shape[1]} coordinates, and θ has {space.p}")
    return Prior(space, function, np.quantile(draws, _LEVELS, axis=0))


def _log_of(densities: Any) -> Floats:
    values = np.asarray(densities, dtype=np.float64)
    return safe_log(np.where(values < 0, np.nan, values))


def _from_draws(prior: Any, space: ScaledSpace, rng: np.random.Generator) -> Prior:
    try:
        draws = np.asarray(prior, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("the prior must be a distribution, a density function or draws") from None
    draws = draws[:, None] if draws.ndim == 1 and space.p == 1 else draws
    if draws.ndim != 2 or draws.shape[1] != space.p:
        raise ValueError(f"the prior's draws must have shape (n, {space.p}), not {draws.shape}")
    finite = np.isfinite(draws).all(axis=1)
    if not finite.all():
        raise ValueError(f"draw {finite.argmin() + 1} of the prior is missing or infinite")
    draws = draws[space.contains(draws)]
    if len(draws) < _LEAST_DRAWS or not np.ptp(draws, axis=0).all():
        raise ValueError(
            f"the prior needs at least {_LEAST_DRAWS} draws inside the space that vary in every "
            f"coordinate; {len(draws)} are inside"
        )
    units = space.to_unit(rng.permutation(draws)[:_MOST_DRAWS])
    # Without a least width, rounded draws would each become a spike. The width is a tenth of
    # Scott's rule, or more if the draws take few values.
    distinct = min(len(np.unique(column)) for column in units.T)
    narrowest = max(0.1 * len(units) ** (-1 / (space.p + 4)), min(2.5 / distinct, 0.7))
    fit, _ = fit_mixture(space, units, np.ones(len(units)), rng, most=8, narrowest=narrowest)
    breakpoints = np.quantile(draws, _LEVELS, axis=0)
    return Prior(space, lambda thetas: fit.log_density(space.to_unit(thetas)), breakpoints)
