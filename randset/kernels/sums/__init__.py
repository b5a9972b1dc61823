"""Minkowski sums whose facets come from the faces of their two summands."""
