"""The face lattice, and the measures and integrals that recurse over it."""
