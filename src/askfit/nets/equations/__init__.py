"""Networks that read a set of points and generate an equation, token by token.

Start with `equation_net`, the architecture of SymbolicGPT and SRNE and the base class of the rest.
`set_transformer` (NeSymReS and Symformer) and `curve_net` replace its encoder. `decoding` generates
one sequence for each set of points, and `beam_search` generates many distinct ones.
"""
