"""The PyTorch networks of both papers, and the code that trains and stores them.

`equations` holds the networks that map measured points to an equation; start reading at
`equations.equation_net`. `queries` holds the query policies, which choose where to measure next;
start at `queries.query_net`.

Both are built from `layers` and `tokens`, configured by `settings`, and trained by the loop in
`training`. `checkpoint` stores weights and resume states, and `device` chooses the CPU or a GPU.
"""
