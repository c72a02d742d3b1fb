"""Solvers, one a file. Each takes a `Problem` and returns a `Solution`."""
