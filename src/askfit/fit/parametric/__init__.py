"""This package fits a formula that the user specifies, by nonlinear least squares.

Start at `fitter`. `formula` parses what the user typed, `laws` holds the formulas that can be asked
for by name, and `initial_guesses` spares the user from giving starting values. `naming` recognises
a named law in the result of a search. `peaks` defines the model of a spectrum, and `peak_search`
finds its peaks.
"""
