"""QUOSR: learn where to measure, then fine-tune SymbolicGPT on those points."""
