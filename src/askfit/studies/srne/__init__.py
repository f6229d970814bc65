"""This package replicates SRNE, which evolves the weights of data-to-equation networks.

The paper is Bertschinger, Bagrow and Bongard, "Evolving Form and Function" (GECCO 2024). It selects
networks on two objectives: the cross-entropy (CE) of the true equation's tokens, and the mean
squared error (MSE) of the equation that a network writes. It was retracted for a label leak.

Start with `arms`, which lists what is compared. The stages then run in this order:

1. `corpus` draws random equations and measures points on them.
2. `pretraining` trains the networks that evolution starts from.
3. `evolution` breeds and selects them, and holds the gradient-descent control.
4. `evaluation` decodes equations for the test sets, and `scoring` compares them with the truth.
5. `tables` summarises the scores. `figures`, `text_tables` and `supplementary` draw them, and
   `claims` judges them against the values in `paper`.

`baselines` and `symformer` hold the other papers' networks. `leaky` reproduces the label leak.
`repaired_training` and `repaired_evaluation` hold askfit's own method for the same task.
"""
