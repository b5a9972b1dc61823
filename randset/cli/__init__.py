"""The ``randset`` command."""

from collections.abc import Sequence

from cyclopts import App

from randset.console import run

app = App(
    name="randset", help="Functionals of random convex sets, and inference from samples of them."
)
app.command("randset.cli.describe:describe", name="describe", help="Summarise a file of sets.")
app.command(
    "randset.cli.functionals:containment",
    name="containment",
    help="Estimate the probability that the set lies in each test set.",
)
app.command(
    "randset.cli.functionals:capacity",
    name="capacity",
    help="Estimate the probability that the set meets each test set.",
)
app.command(
    "randset.cli.regress:regress",
    name="regress",
    help="Bound the regression coefficients of an outcome that is known only to an interval.",
)
app.command(
    "randset.cli.compile:compile_ahead",
    name="compile",
    help="Compile the numerical code now, so that no later run waits for it.",
)


def main(arguments: Sequence[str] | None = None) -> int:
    return run(app, arguments)
