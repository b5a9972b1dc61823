"""Nearest points, distances and functionals, by shapely, SciPy's nnls and matrix products."""

from collections.abc import Callable, Sequence

import numpy as np
import shapely
from scipy.optimize import nnls

from randset.types import Floats, Ints

_BLOCK_ENTRIES = 1 << 17  # about a megabyte, which stays in the cache


def nnls_nearest(vertices: Floats, point: Floats) -> Floats:
    """Normalised, the w ≥ 0 that minimises ‖Σ w (v − point)‖² + (Σ w − 1)² is exact."""
    system = np.ones((len(point) + 1, len(vertices)))
    system[:-1] = (vertices - point).T
    target = np.zeros(len(point) + 1)
    target[-1] = 1
    weights, _ = nnls(system, target)
    return weights @ vertices / weights.sum()


def hausdorff(nearest: Callable[[Floats, Floats], Floats], left: Floats, right: Floats) -> float:
    gaps = [
        vertex - nearest(other, vertex)
        for own, other in ((left, right), (right, left))
        for vertex in own
    ]
    return float(np.linalg.norm(gaps, axis=1).max())


def nnls_capacity(sets: Sequence[Floats], tests: Sequence[Floats]) -> Floats:
    """Two hulls meet when a convex combination of each gives the same point."""
    origin, unit = tests[0][0], np.ptp(tests[0], axis=0).max()

    def lifted(vertices: Floats, sign: int) -> Floats:
        sums = np.tile([sign > 0, sign < 0], (len(vertices), 1))
        return np.column_stack([(vertices - origin) * (sign / unit), sums])

    target = np.r_[np.zeros(sets[0].shape[1]), 1, 1]
    lifted_tests = [lifted(test, -1) for test in tests]
    residuals = [
        [nnls(np.concatenate([own, test]).T, target)[1] for test in lifted_tests]
        for own in (lifted(vertices, 1) for vertices in sets)
    ]
    return np.mean(np.array(residuals) < 1e-9, axis=0)


def shapely_nearest(polygons: np.ndarray, points: Floats) -> Floats:
    return shapely.get_coordinates(shapely.shortest_line(polygons, shapely.points(points)))[::2]


def shapely_capacity(polygons: np.ndarray, tests: np.ndarray) -> Floats:
    shapely.prepare(tests)
    return shapely.intersects(tests[:, None], polygons).mean(axis=1)


def shapely_tree_capacity(polygons: np.ndarray, tests: np.ndarray) -> Floats:
    met, _ = shapely.STRtree(polygons).query(tests, predicate="intersects")
    return np.bincount(met, minlength=len(tests)) / len(polygons)


def by_vertex_count(sets: Sequence[Floats]) -> list[Floats]:
    """Arrays of shape (K_n, n, p), so that no product is spent on padding."""
    counts = {len(vertices) for vertices in sets}
    return [np.array([vertices for vertices in sets if len(vertices) == n]) for n in counts]


def matmul_containment(groups: Sequence[Floats], A: Floats, b: Floats, offsets: Ints) -> Floats:
    inside = np.zeros(len(offsets) - 1)
    normals = np.ascontiguousarray(A.T)
    for group in groups:
        size, count, ambient_dim = group.shape
        step = max(1, _BLOCK_ENTRIES // (count * len(b)))
        for start in range(0, size, step):
            heights = group[start : start + step].reshape(-1, ambient_dim) @ normals
            below = heights.reshape(-1, count, len(b)).max(axis=1) <= b
            inside += np.logical_and.reduceat(below, offsets[:-1], axis=1).sum(axis=0)
    return inside / sum(map(len, groups))
