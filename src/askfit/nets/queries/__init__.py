"""Query policies: networks that choose the next x to measure, given the measurements so far.

Start with `query_net`, the network of the QUOSR paper. `policies` holds two alternatives that are
not in the paper. `oracle` evaluates the target functions at the queried points, and `suggestions`
applies a trained policy to a user's data.
"""
