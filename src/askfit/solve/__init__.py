"""Weighted nonlinear least squares for the constants of an expression, compiled with Numba.

Start with `least_squares.solve`, which runs Levenberg-Marquardt from several initial guesses.
`separable` splits a formula so that its linear constants can be solved for directly (variable
projection), and computes its residuals and Jacobian. `covariance` derives the constants'
uncertainty from that Jacobian. `vectors` holds the vector operations that the compiled code shares.
"""
