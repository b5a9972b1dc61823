"""What `python -m benchmarks.speed` times.

Each module here has a function ``jobs()`` that yields jobs, such as the `Race` and `Limit` of
`benchmarks.harness`, and does no work of its own. A module that sets ``ON_REQUEST = True``
runs only when ``--only`` names it.
"""
