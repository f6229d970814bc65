"""This package says how uncertain a fitted formula is.

Start at `uncertainty`, which gives a model's constants their standard errors and intervals. It uses
`posterior` to allow for correlated or unequal errors, `subjects` for repeated measures, and
`profile` for profile-likelihood intervals. `curve` gives confidence and prediction bands, `inverse`
reads x off them, and `saved` writes them to JSON and reads them back.
"""
