"""This package reproduces QUOSR (Jin et al., Online Symbolic Regression with Informative Query).

In QUOSR, a query network learns where to measure an unknown function, and SymbolicGPT is fine-tuned
on the points that it chooses. Start with `arms`, which lists the designs that the study compares.

The paper's experiment runs through `corpus`, `query_training`, `regressors`,
`evaluation` and `scoring`, and ends in `tables`, `latent`, `figures` and `claims`.
`paper` has the values that the paper reports, and `supplementary` draws the figures that it lacks.

The extras measure how much a design can gain by adapting to its responses. They add a regressor
with no network (`library`), a test set on which adapting must help (`features`), a Bayesian and a
best fixed design (`reference_designs`), and two more query policies (`policy_training`).
"""
