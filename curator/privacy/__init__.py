"""Bounded sums, noise, mechanisms and the budget ledger: all that the guarantee rests on."""
