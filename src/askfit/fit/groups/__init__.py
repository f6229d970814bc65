"""This package fits one formula to several groups of rows, as `askfit fit --by` does.

Start at `fitting.fit_groups`. `selection` chooses the error model and, if no formula is given, the
form that all the groups share. `result` holds the result and the test of whether the groups differ.
"""
