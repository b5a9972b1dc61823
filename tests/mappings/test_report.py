"""report.html."""

import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import curator
from curator.mappings.fit import Section
from curator.report.figures import recovered_against_true
from tests.mappings.cases import clouds, laplace_members


def report(fit, tmp_path):
    curator.write_report(fit, tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_it_opens_by_saying_that_the_sets_tell_nothing(tmp_path):
    thetas, sets, space = clouds(3, size=100)
    fit = curator.calibrate(thetas[::-1], sets, space, "divergence", 2, rng=7)
    page = report(fit, tmp_path)
    text = " ".join(re.sub("<[^>]*>", " ", page.partition("<body>")[2]).split())
    assert text.startswith("The mapping does not recover θ")
    assert "constant guess that ignores the sets, or farther" in text
    assert "Seed 7" in text
    assert f"numpy&nbsp;{np.__version__}" in text
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 5


def test_names_stay_text(tmp_path):
    name = r"<b>$\oops$ & co</b>"
    fit = curator.calibrate(*laplace_members((0.1, 0.2), size=50, labels=[name, "b"]), "members")
    section = Section(name, name, (name, "error"), ((name, 0.5),))
    page = report(replace(fit, title=name, description=name, sections=(section,)), tmp_path)
    assert "<b>" not in page
    assert page.count(r"&lt;b&gt;$\oops$ &amp; co&lt;/b&gt;") == 9


def test_a_report_that_fails_leaves_no_files(tmp_path, monkeypatch):
    fit = curator.calibrate(*clouds(1, size=30), "vertex", 1)
    monkeypatch.setattr("curator.report.figures.error_by_degree", lambda fit, ax: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        curator.save_calibration(fit, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_coordinates_with_unlike_ranges_share_one_scale():
    thetas, sets, space = clouds(2)
    shift = np.array([1000.0, -1000.0])
    fit = curator.calibrate(thetas + shift, sets + shift, space + shift, "centroid", 0)
    ax = Figure().add_subplot()
    recovered_against_true(fit, ax)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), (fit.held_out.selected - shift).ravel())
