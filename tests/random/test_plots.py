import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import randset as rs
from tests.random.examples import cube, gaussian_hulls, intervals, random_point, running_example


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_a_curve_keeps_its_shape_with_few_points_and_overlays_in_other_dashes(ax):
    curve = rs.containment_curve(random_point(1), cube(1), size=30_000, rng=0)
    assert curve.plot(ax, label="_first") is ax
    scales, values = ax.lines[0].get_data()
    drawn = values[np.searchsorted(scales, curve.scales, side="right") - 1]
    assert len(scales) < 2100
    assert np.abs(drawn - curve.estimate).max() < 1e-3
    rs.containment_curve(running_example(0.3), cube(1)).plot(ax, label="second")
    assert [line.get_linestyle() for line in ax.lines] == ["-", "--"]
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["_first", "second"]


def test_estimates_are_drawn_with_their_intervals():
    result = rs.capacity(intervals((0, 1), (2, 3)), intervals((0, 1), (0, 3)))
    ax = result.plot(labels=["a", "b"])
    plt.close(ax.figure)
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    assert np.array_equal(bars.T, result.confidence_interval())
    assert ax.lines[0].get_ydata().tolist() == [0.5, 1]


def test_the_witness_and_the_limit_are_marked(ax):
    rs.identify(running_example(0.0), 0).plot(ax)
    assert ax.lines[-1].get_xydata().tolist() == [[0.5, 0.5], [0.5, 1]]
    ax.clear()
    rs.convergence({10: cube(1), 100: cube(1)}, cube(1, 0.3), limit=running_example(0.3)).plot(ax)
    assert ax.get_xticklabels()[-1].get_text() == "limit"
    assert ax.lines[-1].get_ydata().tolist() == [0.5]


@pytest.mark.parametrize("theta", [[0.3], [0.3, 0.6]])
def test_a_quantile_that_is_one_point_is_visible(ax, theta):
    rs.vorobev_quantile(running_example(theta), 0.6).plot(ax)
    assert ax.lines[-1].get_xydata()[0] == pytest.approx([0.3, 0.6])
    assert ax.lines[-1].get_marker() == "o"


def test_a_sampled_quantile_is_outlined_at_its_level(ax):
    quantile = rs.vorobev_quantile(gaussian_hulls(2), 0.5, size=500, rng=0, probes=8)
    outline = quantile.plot(ax).collections[-1].get_paths()[0].vertices
    assert quantile.coverage(outline) == pytest.approx(0.5, abs=0.02)


def test_coverage_on_a_grid_is_an_image(ax):
    points = np.array([[x, y] for x in (0, 1, 2) for y in (1, 5)], dtype=float)
    image = rs.coverage(cube(2), points).plot(ax).collections[0].get_array()
    assert image.tolist() == [[1, 1, 0], [0, 0, 0]]
