"""The inner loops of the multivariate search, which Numba compiles.

Start with `layout.py`, which defines an expression as an array of records, and `edits.py`.
`program.py` translates one into a program for the evaluation kernel, and `fitting.py` fits its
constants. `pool.py` is the loop of a local search. Its moves are in `mutations.py` and in
`moves.py`, which `screening.py` guides. `priors.py` helps to score the results.

The code is plain loops on purpose, since each NumPy call in a compiled function lengthens the
compilation.
"""
