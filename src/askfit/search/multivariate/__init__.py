"""The search for a formula in two or more variables.

It works on expressions that are sums of power laws, each times functions of other such sums
(`compiled/layout.py` defines them, and `compiled/edits.py` edits them). From the top down:

- `searcher.py` chooses the columns and the budget. Start reading there.
- `restarts.py` runs one local search after another, on transforms of y and under several losses.
- `setups.py` prepares each such search, and `lookahead.py` runs some early on other threads.
- `local_search.py` is one such search. Its loop and its moves are in `compiled`.
- `starts.py`, `transforms.py`, `differences.py` and `curves.py` reach laws that moves seldom do.
- `scoring.py` gives each result its description length on the original y.
- `simplification.py` finds the shortest way to print a result, by the rules of `algebra.py`.
"""
