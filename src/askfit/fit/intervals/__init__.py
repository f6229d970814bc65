"""This package says how uncertain a fitted formula is.

Start at `uncertainty`, which gives a model's constants their standard errors and intervals. It uses
`posterior` to allow for correlated or unequal errors, and `profile` for profile-likelihood
intervals. `curve` gives confidence and prediction bands, and `saved` writes those to JSON and reads
them back.
"""
