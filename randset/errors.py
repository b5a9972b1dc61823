"""The errors that callers may want to tell apart. Each is a ``ValueError``."""


class UnboundedError(ValueError):
    """The halfspaces describe an unbounded set."""


class LimitError(ValueError):
    """The request is past a stated limit on dimension, degree or face count."""


class PrecisionError(ValueError):
    """Rounding defeated every route to a trustworthy answer."""
