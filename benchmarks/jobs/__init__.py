"""What `python -m benchmarks.speed` times.

Each module here has a function ``jobs()`` that yields `Race` and `Limit` objects (see
`benchmarks.harness`) and does no work of its own. A module that sets ``ON_REQUEST = True`` runs
only when ``--only`` names it.
"""
