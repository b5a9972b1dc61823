"""Reproduce the paper: ``python -m benchmarks.paper``."""

import io
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jinja2
from cyclopts import App
from matplotlib.figure import Figure
from PIL import Image

import randset as rs
from benchmarks.paper import discontinuity, regimes, running_example
from randset.console import progress_bars, run

app = App(name="python -m benchmarks.paper")


@app.default
def reproduce(*, out: Path = Path("out/paper"), replications: int = 5000) -> None:
    """Compute the paper's tables and figures, and write them as a page beside the printed values.

    Parameters
    ----------
    out
        The folder to write paper-results.md and its images to.
    replications
        The number of simulations behind each figure.
    """
    if replications < 100:
        raise ValueError(f"--replications must be at least 100, not {replications}")
    images = out / "images"
    images.mkdir(parents=True, exist_ok=True)

    def draw(name: str, height: float, fill: Callable[[Figure], None]) -> None:
        figure = Figure(figsize=(10, height), layout="constrained")
        fill(figure)
        figure.savefig(picture := io.BytesIO(), dpi=80)
        with rs.atomic_write(images / f"paper-{name}.png") as scratch:
            Image.open(picture).convert("RGB").quantize(48).save(scratch)  # a third of the bytes

    n = replications
    steps = {
        "functional": partial(running_example.functional_table, n),
        "mapping": partial(running_example.mapping_table, n),
        "region": running_example.region_table,
        "regimes": partial(regimes.regimes_table, n),
        "table_1": partial(discontinuity.table_1, n),
        "theorem_7": partial(regimes.theorem_7_table, n),
        "example": partial(draw, "example", 3.2, partial(running_example.example_figure, draws=n)),
        "laws": partial(draw, "regimes", 3, partial(regimes.regimes_figure, draws=n)),
        "paths": partial(draw, "figure-1", 5, discontinuity.figure_1),
    }
    results = {}
    with progress_bars() as progress:
        for done, (name, step) in enumerate(steps.items()):
            progress("Reproducing", done, len(steps))
            results[name] = step()
    template = Path(__file__).with_name("page.md.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(template, undefined=jinja2.StrictUndefined).render(results, draws=n)
    with rs.atomic_write(out / "paper-results.md") as scratch:
        scratch.write_text(page + "\n", encoding="utf-8")
    print(page)
    print(f"\nWritten to {out / 'paper-results.md'}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(run(app, None))
