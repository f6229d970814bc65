"""This package holds the code that more than one study uses.

Start with `data.corpus`, which defines the datasets. The other modules follow a study's order:
`supervised` trains a network, `constants` fits the skeletons that it predicts, `metrics` and
`symbolic_metrics` score the fits, `statistics` summarises the scores, and `claims` compares the
summary with a paper. `catalogue` and `figures` help to draw the results.
"""
