"""Whether solids meet, and how far apart they are, by coal's GJK."""

from collections.abc import Sequence

import coal
import numpy as np
from scipy.spatial import ConvexHull

from randset.types import Floats

_REQUEST, _RESULT = coal.CollisionRequest(), coal.CollisionResult()
_REQUEST.enable_contact, _REQUEST.distance_upper_bound = False, 0.0  # Only the verdict is wanted.
_MEASURE, _MEASURED = coal.DistanceRequest(), coal.DistanceResult()
_MEASURE.enable_signed_distance = False


def solid(points: Floats) -> coal.CollisionObject:
    hull = ConvexHull(points, qhull_options="QJ")  # The joggle lets a flat set through.
    vertices, triangles = coal.StdVec_Vec3s(), coal.StdVec_Triangle()
    vertices.extend(list(points[hull.vertices]))
    for corners in np.searchsorted(hull.vertices, hull.simplices).tolist():
        triangles.append(coal.Triangle(*corners))
    return coal.CollisionObject(coal.Convex(vertices, triangles))


def solids(clouds: Floats) -> list[coal.CollisionObject]:
    return list(map(solid, clouds))


def meet(left: coal.CollisionObject, right: coal.CollisionObject) -> bool:
    _RESULT.clear()
    return coal.collide(left, right, _REQUEST, _RESULT) > 0


def distance(left: coal.CollisionObject, right: coal.CollisionObject) -> float:
    _MEASURED.clear()
    return max(coal.distance(left, right, _MEASURE, _MEASURED), 0.0)


def capacity(sets: Sequence[coal.CollisionObject], tests: Sequence[coal.CollisionObject]) -> Floats:
    met = []
    for test in tests:
        count = 0
        for own in sets:
            _RESULT.clear()
            count += coal.collide(own, test, _REQUEST, _RESULT)
        met.append(count)
    return np.array(met) / len(sets)
