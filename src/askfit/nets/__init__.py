"""Torch networks, with their training, decoding and checkpoints."""
