"""``curator infer``."""

import json
import math
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import curator
from randset.console import progress_bars

_MOST_SPANS = 12  # a longer line is left to posterior.json


def infer(
    release: Path,
    /,
    *,
    prior: Annotated[list[str] | None, Parameter(negative=())] = None,
    level: float = 0.95,
    out: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    simulations: int | None = None,
    seed: int = 0,
) -> None:
    """Compute the posterior of θ and its credible region from a published release.

    Parameters
    ----------
    release
        A release.json, which holds the model and the selection rule. Nothing else is needed.
    prior
        A scipy.stats distribution such as 'beta(2, 5)' or 'norm(loc=0.4, scale=0.1)', given once
        for all coordinates or once for each; or a table of draws with the columns theta1..thetap.
        By default uniform on the study's space.
    level
        The probability of the credible region and intervals.
    out
        A folder for posterior.json, draws.csv and posterior.png.
    as_json
        Print posterior.json instead of a summary.
    simulations
        The number of releases to simulate in the last round. By default 500,000.
    seed
        The seed of the simulations and the draws.
    """
    if not 0 < level < 1:
        raise ValueError(f"--level must lie strictly between 0 and 1, such as 0.95, not {level:g}")
    if seed < 0:
        raise ValueError(f"--seed must not be negative, and is {seed}")
    if out is not None and out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, and {out} is a file")
    published = curator.load_release(release)
    law = curator.read_prior(prior or [], len(published.estimate))
    settings = {} if simulations is None else {"simulations": simulations}
    with progress_bars() as progress:
        posterior = curator.infer(published, law, rng=seed, progress=progress, **settings)
    summary = curator.summarize_posterior(posterior, level)
    paths = [] if out is None else curator.save_posterior(posterior, out, level, rng=seed)
    print(json.dumps(summary, indent=2) if as_json else _as_text(summary, published))
    if paths:
        print("Wrote", ", ".join(map(str, paths)), file=sys.stderr)


def _as_text(summary: dict[str, Any], release: "curator.Release") -> str:
    percent, region = f"{100 * summary['level']:g}%", summary["region"]
    # Three digits of the standard deviation, however narrow the posterior is.
    places = [min(max(2 - math.floor(math.log10(sd)), 0), 12) if sd else 9 for sd in summary["sd"]]

    def spans(box: dict[str, list[float]]) -> list[str]:
        ends = zip(box["low"], box["high"], places, strict=True)
        return [f"[{low:.{n}f}, {high:.{n}f}]" for low, high, n in ends]

    outputs = release.estimate
    rows = [["", "output", "mean", "sd", f"{percent} equal-tailed interval"]]
    for j, (n, span) in enumerate(zip(places, spans(summary["interval"]), strict=True)):
        values = [f"{summary[key][j]:.{n}f}" for key in ("output", "mean", "sd")]
        if math.isnan(outputs[j]):
            values[0] = "swamped"
        rows.append([release.names[j], *values, span])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    quantities = (
        release.quantities if release.is_self_contained else [release.study.estimand.summary]
    )
    lines = [f"θ: {quantity}" for quantity in quantities]
    lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]

    count = len(region["pieces"])
    volume = math.inf if region["volume"] is None else region["volume"]
    size = f"{'length' if len(places) == 1 else 'volume'} {volume:.3g}"
    lines += ["", f"{percent} highest-density region: {count} piece{'s' * (count > 1)}, {size}"]
    within = "within " if len(places) > 1 else ""
    if len(places) <= _MOST_SPANS:
        lines += [f"  {within}{' × '.join(spans(piece))}" for piece in region["pieces"]]
    lines += [
        f"θ is {atom['theta']} with probability {atom['probability']:.3g}"
        for atom in summary["atoms"]
    ]
    bandwidth = ", ".join(f"{value:.2g}" for value in summary["bandwidth"])
    smoothing = f", bandwidth {bandwidth}" if any(summary["bandwidth"]) else ""
    lines += ["", f"Likelihood: {summary['method']}{smoothing}"]
    if not release.is_self_contained:
        own = "the study's [simulation] table allows" if release.record.findings else "we simulate"
        return "\n".join([*lines, f"It allows for every population that {own}."])
    if release.evidence.swamped.any():
        lines.append("Where the noise swamps the measurement, the posterior is only the prior.")
    return "\n".join([*lines, "It rests on the release's own noisy sums, and on no simulation."])
