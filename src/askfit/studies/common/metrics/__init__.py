"""Errors, distances between formulas, intervals and summaries."""
