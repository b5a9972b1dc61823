"""Timings beside peers, and the results of the paper."""
