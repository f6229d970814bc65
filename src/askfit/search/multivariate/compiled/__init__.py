"""The inner loops of the multivariate search, which Numba compiles.

Start with `layout.py`, which defines an expression as an array of records. `program.py` translates
one into a program for the evaluation kernel, and `fitting.py` fits its constants. The code is plain
loops on purpose, since each NumPy call in a compiled function lengthens the compilation.
"""
