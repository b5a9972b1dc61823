"""The errors that callers may want to tell apart, each a ``ValueError``, and the one warning."""


class UnboundedError(ValueError):
    """The halfspaces describe an unbounded set.

    Examples
    --------
    >>> import randset as rs
    >>> rs.from_halfspaces([[1, 0], [0, 1]], [1, 1])
    Traceback (most recent call last):
    randset.errors.UnboundedError: the halfspaces describe an unbounded set
    """


class LimitError(ValueError):
    """The request is past a stated limit on dimension, degree or face count.

    Examples
    --------
    >>> import randset as rs
    >>> rs.radial_moments(rs.box([0, 0], [1, 1]), degree=41, domain=(0, 2))
    Traceback (most recent call last):
    randset.errors.LimitError: degree 41 is past the limit of 40
    """


class PrecisionError(ValueError):
    """Rounding defeated every route to a trustworthy answer.

    Examples
    --------
    >>> import randset as rs
    >>> try:
    ...     mass = rs.radial_moments(rs.box([0, 0], [1, 1]), degree=0, domain=(0, 2)).mass
    ... except rs.PrecisionError:  # for a set that is extremely thin
    ...     mass = None
    >>> mass
    array([1.])
    """


class ApproximationWarning(UserWarning):
    """Exactly uniform points were out of reach, so a random walk gave nearly uniform ones.

    Examples
    --------
    >>> import randset as rs
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=rs.ApproximationWarning):
    ...     points = rs.box([0, 0], [1, 1]).sample(5)  # would raise if these were not exact
    """
