"""The data-to-equation network that both papers use, and checkpoints."""
