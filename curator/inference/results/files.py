"""The files of a posterior: posterior.json, draws.csv and posterior.png."""

import json
import math
from pathlib import Path
from typing import Any

import randset as rs
from curator.inference.results.posterior import Posterior
from randset.types import FilePath, Seed

VERSION = 1
DRAWS = 10_000


def summarize_posterior(posterior: Posterior, level: float = 0.95) -> dict[str, Any]:
    """The contents of posterior.json: ``summarize_posterior(post)["mean"]`` is a list of p.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> post = curator.posterior(model, [0.3], selection="uniform", rng=0)
    >>> curator.summarize_posterior(post)["output"]
    [0.3]
    """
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
            "volume": region.volume if math.isfinite(region.volume) else None,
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
    """Write posterior.json, draws.csv and posterior.png in `folder`, and return their paths.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> post = curator.posterior(model, [0.3], selection="uniform", rng=0)
    >>> [path.name for path in curator.save_posterior(post, "posterior")]
    ['posterior.json', 'draws.csv', 'posterior.png']
    """
    from curator.inference.results.plots import posterior_figure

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
