"""Random sets and their functionals."""
