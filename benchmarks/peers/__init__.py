"""The fastest honest ways to do each job with other libraries."""
