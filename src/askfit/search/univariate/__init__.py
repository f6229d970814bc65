"""The search for a formula in one variable.

It works on forms, which are formulas with a placeholder for each constant (`forms.py`). Forms come
from fixed lists (`proposals.py`), from a library that a network ranks (`proposer.py`), and from
edits of the best forms so far (`neighbours.py`). Each is fitted from many random starting points
(`initial_guesses.py`) and scored by its description length (`scoring.py`). `units.py` converts a
result to the user's units. Start reading at `searcher.py`, which holds the loop.
"""
