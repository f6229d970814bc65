"""SRNE's Table 1: re-implemented networks, trained on QUOSR's corpus, on SRNE's benchmarks."""
