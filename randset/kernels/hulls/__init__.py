"""From points to vertices and facets."""
