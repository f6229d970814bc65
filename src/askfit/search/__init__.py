"""Symbolic regression: the search for the formula that describes a table most briefly.

There are two algorithms, because they solve different problems. `univariate` ranks a library of
curve shapes and edits the best of them. `multivariate` grows sums of power laws by local search.
Both rank formulas by minimum description length. Start with `interface.py`, which defines what they
take and return, and then read the `searcher.py` of either.
"""
