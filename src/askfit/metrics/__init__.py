"""Errors, distances between formulas, and intervals."""
