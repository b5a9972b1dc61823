"""A release's estimates and intervals, as a figure."""

from __future__ import annotations

from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import randset as rs
from curator.releases.group_table import quantities_in_words
from curator.releases.lettering import Lettering

if TYPE_CHECKING:
    from curator.releases.record import Release

_MOST_LABELLED = 60
_WIDEST_LABEL, _AXES_WIDTH, _LINE, _MARGIN = 3.5, 5.6, 0.22, 0.4  # in inches


def plot_estimates(release: Release, where: Axes | Figure, level: float) -> Axes:
    """Draw on the given axes, or size an empty figure for the purpose."""
    (low, high), swamped = release.confidence_interval(level), release.evidence.swamped
    places = np.arange(len(swamped))
    labelled = places[:: -(-len(places) // _MOST_LABELLED)]
    names = np.array(release.names, object)[labelled]
    in_groups = release.study.estimand.in_groups
    quantities = (quantities_in_words(release) if in_groups else release.quantities)[:3]
    lettering = Lettering([*names, *quantities])
    labels = [
        lettering.shortened(name, _WIDEST_LABEL)
        if lettering.can_draw(name)
        else f"row {place + 1} of the table"
        for place, name in zip(labelled, names, strict=True)
    ]
    lines = (line for each in quantities for line in wrap(each, 70, max_lines=3, placeholder="…"))
    caption = [lettering.shortened(line, _AXES_WIDTH + _MARGIN) for line in lines]
    if isinstance(where, Figure):
        where = _sized(where, max(map(lettering.inches, labels)), len(labels), len(caption))

    where.hlines(places[~swamped], low[~swamped], high[~swamped], label=f"{level:.0%} interval")
    size = 5 if len(places) <= _MOST_LABELLED else 1.5
    where.plot(release.estimate[~swamped], places[~swamped], "o", markersize=size, label="estimate")
    if swamped.any():
        margin: dict[str, Any] = {"transform": where.get_yaxis_transform(), "color": "grey"}
        marks = np.full(swamped.sum(), 0.02), places[swamped]
        where.plot(*marks, "x", markersize=size, label="swamped by the noise", **margin)
    style: dict[str, Any] = {"family": lettering.families, "parse_math": False}  # $ is no formula
    where.set_yticks(labelled, labels, **style)
    where.set_ylim(len(places) - 0.5, -0.5)
    where.set_xlabel("\n".join(caption), **style)
    where.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return where


def save_plot(release: Release, path: Path) -> None:
    """The same plot as a PNG file, without opening a window."""
    figure = Figure()
    plot_estimates(release, figure, 0.95)
    with rs.atomic_write(path) as scratch:
        figure.savefig(scratch, format="png", dpi=120, pil_kwargs={"compress_level": 3})


def _sized(figure: Figure, label_width: float, labels: int, caption_lines: int) -> Axes:
    """Axes with room around them. A layout engine would draw everything twice to find it."""
    left, bottom = label_width + _MARGIN, _MARGIN + _LINE * caption_lines
    inner = _AXES_WIDTH, _LINE * (labels + 2)
    width, height = left + inner[0] + _MARGIN, bottom + inner[1] + _MARGIN
    figure.set_size_inches(width, height)
    ax = figure.add_axes((left / width, bottom / height, inner[0] / width, inner[1] / height))
    # Given places spare the search for them, which measures every label again.
    ax.xaxis.set_label_coords(0.5, -0.8 * _MARGIN / inner[1])
    ax.yaxis.set_label_coords(-label_width / inner[0] - 0.03, 0.5)
    ax.set_title("", y=1)
    return ax
