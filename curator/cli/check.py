"""``curator check``."""

from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

import curator

if TYPE_CHECKING:
    from curator.checks import Check

app = App(name="check", help="Run a private validity check of a discontinuity design.")

Flag = Annotated[bool, Parameter(negative="")]


@Parameter(name="*")
@dataclass(kw_only=True)
class Options:
    epsilon: Annotated[str, Parameter(allow_leading_hyphen=True)]
    """The ε to charge."""
    delta: str = "0"
    """The δ to charge. With one the noise is Gaussian, and otherwise Laplace."""
    bandwidth: float | None = None
    """The public bandwidth. By default, that of the study's first candidate."""
    level: float = 0.95
    """The confidence level."""
    ledger: Path | None = None
    """The ledger file. By default, the one in your data folder."""
    dry_run: Flag = False
    """Show the cost, the budget left and the simulated power. The data is not opened."""
    jump: Annotated[tuple[float, ...], Parameter(negative="", show_default=False)] = ()
    """For a dry run, a jump to find the power at. Repeat it for several."""
    out: Path = Path()
    """The folder to write the result to, as JSON, with its figure if it has one."""
    json: Flag = False
    """Print the result, or the dry run, as JSON."""


@app.command
def placebo(
    study: str,
    data: Path | None = None,
    /,
    *,
    column: str,
    lower: float | None = None,
    upper: float | None = None,
    kernel: Literal["triangular", "uniform", "epanechnikov", "gaussian"] | None = None,
    sd: float | None = None,
    options: Options,
) -> None:
    """Test that a column which treatment cannot have changed does not jump at the cutoff.

    Parameters
    ----------
    study
        A study file whose estimand is an rdd.
    data
        The confidential table. A dry run needs none.
    column
        A covariate, or an outcome measured before treatment.
    lower
        The column's public lower bound.
    upper
        The column's public upper bound.
    kernel
        By default, that of the study's first candidate.
    sd
        For a dry run, the column's deviation around its mean.
    """
    check = curator.checks.PlaceboTest(
        study, column, lower, upper, kernel=kernel, **_settings(options)
    )
    _run(check, data, options, sd)


@app.command
def manipulation(
    study: str,
    data: Path | None = None,
    /,
    *,
    bins: int = 10,
    span: float | None = None,
    options: Options,
) -> None:
    """Test on a noisy histogram that the running variable's density does not jump at the cutoff.

    Parameters
    ----------
    study
        A study file whose estimand is an rdd.
    data
        The confidential table. A dry run needs none.
    bins
        The number of bins on each side of the cutoff.
    span
        How far the bins reach on each side. By default, the bandwidth.
    """
    check = curator.checks.ManipulationTest(study, bins=bins, span=span, **_settings(options))
    _run(check, data, options, None)


@app.command
def binned(
    study: str,
    data: Path | None = None,
    /,
    *,
    column: str | None = None,
    lower: float | None = None,
    upper: float | None = None,
    bins: int = 10,
    span: float | None = None,
    sd: float | None = None,
    options: Options,
) -> None:
    """Plot a column's noisy means in bins on each side of the cutoff, and test for a jump.

    Parameters
    ----------
    study
        A study file whose estimand is an rdd.
    data
        The confidential table. A dry run needs none.
    column
        By default, the study's outcome.
    lower
        The column's public lower bound, unless the study gives it.
    upper
        The column's public upper bound, unless the study gives it.
    bins
        The number of bins on each side of the cutoff.
    span
        How far the bins reach on each side. By default, the bandwidth.
    sd
        For a dry run, the column's deviation around its mean.
    """
    check = curator.checks.BinnedPlot(
        study, column, lower, upper, bins=bins, span=span, **_settings(options)
    )
    _run(check, data, options, sd)


def _settings(options: Options) -> dict[str, Any]:
    return {"epsilon": options.epsilon, "delta": options.delta, "bandwidth": options.bandwidth}


def _run(check: "Check", data: Path | None, options: Options, sd: float | None) -> None:
    if options.dry_run:
        _preview(check, options, sd)
        return
    if options.jump or sd is not None:
        raise ValueError("--jump and --sd are for simulating power: add --dry-run")
    if data is None:
        raise ValueError("name the data file after the study, or pass --dry-run")
    result = check.run(data, options.ledger, level=options.level, out=options.out)
    if options.json:
        print(result.to_json())
        return
    print(f"{result}\nPrivacy:  {check.budget}, charged on {result.date}")
    print("Publish: ", *(options.out / name for name in check.files))


def _preview(check: "Check", options: Options, sd: float | None) -> None:
    preview = check.preview(options.ledger, options.jump or None, level=options.level, sd=sd)
    cost, left = preview.cost, preview.account.left
    if options.json:
        power = [{"jump": jump, "power": rate} for jump, rate in preview.power.items()]
        print(dumps({"cost": cost.as_floats(), "left": left.as_floats(), "power": power}, indent=2))
    else:
        print(f"{check.description}\nCost:        {cost}\nBudget left: {left}\n      Jump  Power")
        for jump, rate in preview.power.items():
            print(f"{jump:10.4g}  {rate:.3f}")
    preview.account.require(cost)
