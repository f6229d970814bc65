"""This package holds the Python interface that `askfit` exports. The command line calls it too.

Start with `regressor`, the scikit-learn estimator. It and `askfit fit` both hand a table to
`analysis`, and get back a `Fit`. `fitted` defines that class, which predicts. `report`, `plots` and
`export` present it, and `style` sets the look of every figure.

`suggestions` chooses where to measure next, and `experiments` does so in a loop against a function
that it can call. `inputs` checks the arrays that users pass.
"""
