"""Intervals and tests on plain arrays, and the pairing of runs that feeds them."""
