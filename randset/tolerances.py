"""Every geometric tolerance and limit. The manual's page on numerical methods explains them."""

EPSILON = 2.0**-52

# A point within THICKNESS * size + ROUNDING * largest coordinate of a set's affine hull lies in
# it, and one within twice that of the set itself counts as on the set.
THICKNESS = 1e-12
ROUNDING = 8 * EPSILON

# Facets that agree to this share of their distance from the set's middle are one facet.
COPLANAR = 1e-11
# A hull is built again when a point misses a facet by more than the tolerance but by less than
# this many times it. The finer and the coarser tolerance are tried in turn.
CLEAR_MARGIN = 100.0
NARROW_MARGIN = 3.0  # for a last try on a large hull
COPLANAR_FINE = COPLANAR / CLEAR_MARGIN
COPLANAR_COARSE = COPLANAR * CLEAR_MARGIN
# The most that the tolerance grows to because a set is thin, and its rounding stretched.
COPLANAR_THIN = 1e-7

# The largest estimated error of a radial integral, relative to the set's measure.
INTEGRAL_ERROR = 1e-11

# Distances under this count as none, since their squares would underflow.
NEGLIGIBLE = 1e-150
# A set whose coordinates exceed another's (and 1) by this factor stands in for a halfspace or the
# like: it is cut down to the other's neighbourhood, so that its own rounding does not decide.
LOPSIDED = 1e3

MAX_DIMENSION = 8
MAX_DEGREE = 40
MAX_COORDINATE = 1e150  # squares stay finite
MAX_FACETS = 500_000  # of one hull, beyond two for each of its points
MAX_MERGING_WORK = 10_000_000_000  # comparisons between facets that are not simplices, in one hull
MAX_FACES = 4_000_000  # of all dimensions, in one set that is measured or integrated over
MAX_SUM_POINTS = 4_000_000  # pairs of vertices in one Minkowski sum or product
MAX_SCRATCH_BYTES = 2**31  # of one working array
MAX_RESULT_BYTES = 2**33
