"""The researcher's side: the posterior of θ from one published output."""
