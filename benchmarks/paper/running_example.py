"""The running example on Θ = [0, 1]: its containment functional, mapping and credible region."""

import numpy as np
from matplotlib.figure import Figure

import curator
import randset as rs
from benchmarks.paper import studies
from benchmarks.paper.studies import THETA
from randset.types import Floats

SIZES = (10**3, 10**4, 10**5, 10**6)
OUTPUTS = (0.3, 0.01)
ALPHA = 0.05


def _limit() -> curator.models.RegimeLimit:
    return curator.models.RegimeLimit(rs.box([0.0], [1.0]))


def _finite(rows: int) -> curator.Study:
    """One candidate in regime 1 and one in regime 2."""
    return studies.trimmed_study(studies.RATIOS, rows, rows**-2.0, rows**-0.5)


def _containment(source: rs.RandomSet | rs.PolytopeArray, ends: Floats) -> Floats:
    return rs.containment(source, rs.box(ends[:, :1], ends[:, 1:])).estimate


def functional_table(draws: int) -> list[tuple[str, ...]]:
    ends = np.array([[0, 0.29], [0, 0.3], [0, 0.31], [0.29, 1], [0.1, 0.9], [0, 1]])
    low, high = ends.T
    values = {
        "printed formula": ((low <= 0) & (high >= THETA)) / 2 + ((low <= THETA) & (high >= 1)) / 2,
        "ours, in the limit": _containment(_limit().random_set([THETA]), ends),
        "ours, N = 1e6": _containment(studies.simulate(_finite(10**6), draws).sets, ends),
    }
    header = ("K", *(f"[{a:g}, {b:g}]" for a, b in ends))
    return [header, *((name, *(f"{v:.2f}" for v in row)) for name, row in values.items())]


def _fits(model: curator.models.Model, draws: int) -> dict[str, curator.Fit]:
    thetas, sets = curator.models.simulate_pairs(model, draws, rng=0)
    return {
        family: curator.calibrate(thetas, sets, model.space, family, rng=0)
        for family in ("divergence", "vertex")
    }


def mapping_table(draws: int) -> list[tuple[str, ...]]:
    columns = []
    for model in *(_finite(rows).model for rows in SIZES), _limit():
        fits = _fits(model, draws)
        held_out = fits["vertex"].held_out
        sets = getattr(held_out.sets, "sets", held_out.sets)
        uniform = np.sqrt(np.mean((sets.sample(1, rng=0)[:, 0] - held_out.thetas) ** 2))
        columns.append([f"{e:.2g}" for e in (uniform, *(fit.rmse for fit in fits.values()))])
    names = ("a uniform point", "(3.5), the `divergence` family", "the `vertex` family")
    return [
        ("Rule", *map(studies.power_of_ten, SIZES), "limit"),
        *zip(names, *columns, strict=True),
    ]


def printed_density(thetas: Floats, output: float) -> Floats:
    return -1 / np.log(output * (1 - output)) / np.where(thetas < output, 1 - thetas, thetas)


def printed_end(output: float) -> float:
    return (output * (1 - output)) ** (ALPHA / 2)


def region_table() -> list[tuple[str, ...]]:
    grid = (np.arange(200_000) + 0.5) / 200_000
    rows = [
        (
            "Output t",
            "Printed [z, 1 − z]",
            "Mass of [1 − z, z]",
            "Our highest-density region",
            "Total variation from the printed density",
        )
    ]
    for output in OUTPUTS:
        posterior, z = curator.posterior(_limit(), [output], "uniform", rng=0), printed_end(output)
        density, pieces = posterior.pdf(grid[:, None]), posterior.credible_region(1 - ALPHA).pieces
        rows.append(
            (
                f"{output:g}",
                f"[{z:.3f}, {1 - z:.3f}]",
                f"{np.mean(density * (np.abs(grid - 0.5) <= z - 0.5)):.2f}",
                " and ".join(f"[{low:.3f}, {high:.3f}]" for low, high in pieces[..., 0]),
                f"{np.abs(density - printed_density(grid, output)).mean() / 2:.0e}",
            )
        )
    return rows


def example_figure(figure: Figure, draws: int) -> None:
    functional, mapping, region = figure.subplots(1, 3)
    grid = np.linspace(0.001, 0.999, 500)
    ends = np.column_stack([0 * grid, grid])
    for rows in SIZES[0], SIZES[2]:
        sets = studies.simulate(_finite(rows), draws).sets
        functional.plot(grid, _containment(sets, ends), label=studies.power_of_ten(rows))
    functional.plot(grid, _containment(_limit().random_set([THETA]), ends), "k--", label="limit")
    functional.set(title=f"P(T ⊂ [0, b]) at θ = {THETA}", xlabel="b")

    for family, fit in _fits(_limit(), draws).items():
        mapping.plot(fit.held_out.thetas, fit.held_out.selected, ".", markersize=2, label=family)
    mapping.set(title="Selected point", xlabel="θ")

    posterior = curator.posterior(_limit(), [OUTPUTS[0]], "uniform", rng=0)
    density = posterior.pdf(grid[:, None])
    inside = posterior.credible_region(1 - ALPHA).contains(grid[:, None])
    region.fill_between(grid, density, where=inside, alpha=0.3, label="95% region")
    region.plot(grid, density, label="ours")
    region.plot(grid, printed_density(grid, OUTPUTS[0]), "k--", label="printed")
    region.set(title=f"Posterior at t = {OUTPUTS[0]}", xlabel="θ")
    for ax in figure.axes:
        ax.legend(markerscale=4)
