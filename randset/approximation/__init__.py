"""Curved convex sets, held between an inner and an outer polytope."""
