"""This package chooses where to measure next, for `askfit suggest` and `askfit.discover`.

Start at `committee`, which uses query by committee while the formula is unknown. `optimal` gives
locally optimal designs for a formula that the user specifies. Both choose among the candidate
points of a `box`, the region in which one can measure.
"""
