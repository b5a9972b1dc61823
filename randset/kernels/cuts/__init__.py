"""Intersections of two solids with few facets, by the double description method."""
