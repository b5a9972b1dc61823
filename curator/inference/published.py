"""From a release.json to its posterior, and from a posterior to files."""

from __future__ import annotations

import json
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import randset as rs
from curator.inference.compute import SIMULATIONS, posterior
from curator.inference.result import Posterior
from randset.types import FilePath, Progress, Seed

if TYPE_CHECKING:
    from curator.releases.record import Release

VERSION = 1
DRAWS = 10_000


def infer(
    release: Release | FilePath,
    prior: Any = None,
    *,
    rng: Seed = None,
    simulations: int = SIMULATIONS,
    progress: Progress | None = None,
) -> Posterior:
    """The posterior of θ from a release or its file, which gives the model and the selection.

    The other arguments are those of `curator.posterior`. No data are read and no budget is spent.
    """
    from curator.releases.record import load_release

    if isinstance(release, str | PathLike):
        release = load_release(release)
    return posterior(
        release.study.model,
        release.estimate,
        release.selection,
        prior,
        rng=rng,
        simulations=simulations,
        progress=progress,
    )


def summarize_posterior(posterior: Posterior, level: float = 0.95) -> dict[str, Any]:
    """The contents of posterior.json."""
    region = posterior.credible_region(level)
    low, high = posterior.credible_interval(level)
    points, probabilities = posterior.atoms
    return {
        "format": "curator-posterior",
        "version": VERSION,
        "output": posterior.output.tolist(),
        "method": posterior.method,
        "bandwidth": posterior.bandwidth.tolist(),
        "mean": posterior.mean.tolist(),
        "sd": posterior.sd.tolist(),
        "median": posterior.median.tolist(),
        "level": level,
        "interval": {"low": low.tolist(), "high": high.tolist()},
        "region": {
            "probability": region.probability,
            "volume": region.volume,
            "dim": region.dim,
            "pieces": [{"low": low, "high": high} for low, high in region.pieces.tolist()],
        },
        "atoms": [
            {"theta": theta, "probability": probability}
            for theta, probability in zip(points.tolist(), probabilities.tolist(), strict=True)
        ],
    }


def save_posterior(
    posterior: Posterior, folder: FilePath, level: float = 0.95, *, rng: Seed = None
) -> list[Path]:
    """Write posterior.json, draws.csv and posterior.png in `folder`, and return their paths."""
    from curator.inference.plots import posterior_figure

    text = json.dumps(summarize_posterior(posterior, level), indent=2)
    draws, figure = posterior.sample(DRAWS, rng=rng), posterior_figure(posterior, level)
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, name) for name in ("posterior.json", "draws.csv", "posterior.png")]
    with rs.atomic_write(paths[0]) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")
    rs.write_csv(paths[1], {f"theta{j + 1}": column for j, column in enumerate(draws.T)})
    with rs.atomic_write(paths[2]) as scratch:
        figure.savefig(scratch)
    return paths
