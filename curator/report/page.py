"""Writing report.html, and the folder that holds it beside mapping.json."""

from __future__ import annotations

import base64
import io
import platform
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import jinja2
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import randset as rs
from curator.mappings.fit import Fit
from curator.mappings.mapping import describe
from curator.models.members import Members
from curator.report import figures
from randset.types import FilePath

_LIBRARIES = ("randset", "numpy", "scipy", "numba", "cvxpy", "clarabel")
_STYLE = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "svg.hashsalt": "report",
}


def write_report(fit: Fit, path: FilePath) -> None:
    """Write a fit's report: one HTML page that loads nothing from elsewhere.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
    >>> curator.write_report(fit, "report.html")
    """
    page = render_report(fit)
    with rs.atomic_write(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def save_calibration(fit: Fit, folder: FilePath) -> tuple[Path, Path]:
    """Write mapping.json and report.html in `folder`, made if need be, and return their paths.

    Examples
    --------
    >>> import curator
    >>> import randset as rs
    >>> model = curator.models.RegimeLimit(rs.box([0], [1]))
    >>> thetas, sets = curator.models.simulate_pairs(model, 100, rng=0)
    >>> fit = curator.calibrate(thetas, sets, model.space, family="vertex", degree=1)
    >>> [path.name for path in curator.save_calibration(fit, "fit")]
    ['mapping.json', 'report.html']
    """
    page = render_report(fit)
    mapping, report = Path(folder, "mapping.json"), Path(folder, "report.html")
    mapping.parent.mkdir(parents=True, exist_ok=True)
    with rs.atomic_write(mapping) as mapping_scratch, rs.atomic_write(report) as report_scratch:
        fit.mapping.save(mapping_scratch)
        report_scratch.write_text(page, encoding="utf-8")
    return mapping, report


def render_report(fit: Fit) -> str:
    """The text of report.html."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = lambda value: (
        value if isinstance(value, str) else _figure(value)
    )
    sets = fit.held_out.sets
    return environment.get_template("report.html.jinja").render(
        fit=fit,
        mapping=fit.mapping,
        name=describe(fit.mapping.family, fit.mapping.degree),
        dimension=sets.ambient_dim,
        members=sets.names if isinstance(sets, Members) else (),
        figures=figures,
        image=partial(_image, fit),
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    )


def _figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"


def _image(fit: Fit, draw: Callable[[Fit, Axes], None]) -> str:
    """A figure as a data address, small enough that its labels can be read on a phone."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.4, 3.3), layout="constrained")
        ax = figure.add_subplot()
        draw(fit, ax)
        if ax.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
