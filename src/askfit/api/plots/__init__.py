"""This package draws the figures of `--plot`, and of `SymbolicRegressor.plot`.

`fit` lays out the figure of a fit, and `panels` draws each of its panels. `suggestions` shows the
points to measure next. `axes` chooses scales and sets titles, and `marks` draws points and curves.

Column names and labels come from users' files, so Matplotlib must not parse them as math.
"""
