"""This package implements the `askfit` command.

Start with `main`, which declares the subcommands. `options` declares and parses their options.
`fit`, `predict` and `suggest` each do the work of one subcommand, `request` holds what `fit` and
`suggest` have in common, and `terminal` writes the output.
"""
