"""This package holds the Python interface that `askfit` exports, and the tool's plots.

Start with `regressor`, the scikit-learn estimator. `suggestions` chooses where to measure next,
and `experiments` does so in a loop against a function that it can call. `inputs` checks what users
pass to these. `plots` draws the figures of `--plot`, and `style` sets the look of every figure.
"""
