import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb

import randset as rs


@pytest.fixture(autouse=True)
def close_figures():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def ink(ax):
    """How many pixels are red."""
    ax.figure.canvas.draw()
    red, green, blue, _ = np.moveaxis(np.asarray(ax.figure.canvas.buffer_rgba(), float), -1, 0)
    return np.count_nonzero((red > green + 20) & (red > blue + 20))


@pytest.mark.parametrize("p", [1, 2, 3, 4])
@pytest.mark.parametrize("count", [0, 1, 2, 9])
def test_every_set_but_the_empty_one_leaves_a_mark(p, count):
    points = 50 + np.random.default_rng(0).normal(size=(count, p))
    ax = (rs.hull(points) if count else rs.empty(p)).plot(color="red")
    assert (ink(ax) > 5) == (count > 0)


def test_panels_show_the_projections_and_are_reused():
    ax = rs.box([0, 0, 0, 0], [1, 2, 3, 4]).plot(label="box")
    assert rs.hull([[1, 1, 1, 1]]).plot(ax=ax, label="point") is ax
    corners = [tuple(panel.dataLim.max) for panel in ax.child_axes]
    assert corners == [(1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)]
    assert [text.get_text() for text in ax.legend().get_texts()] == ["box", "point"]


def test_colours_follow_their_sets_past_an_empty_one():
    square = rs.box([0, 0], [1, 1])
    ax = rs.as_array([square, rs.empty(2), 2 * square]).plot(color=["red", "green", "blue"])
    assert [tuple(rgba[:3]) for rgba in ax.collections[0].get_edgecolor()] == [(1, 0, 0), (0, 0, 1)]
    assert tuple(square.plot(ax=ax).collections[1].get_edgecolor()[0, :3]) == to_rgb("C1")


def test_a_cube_has_six_faces():
    ax = rs.box([0, 0, 0], [1, 1, 1]).plot()
    ax.figure.canvas.draw()
    assert len(ax.collections[0].get_paths()) == 6
    with pytest.raises(ValueError, match="3 dimensions, not 2"):
        rs.empty(2).plot(ax=ax)
