"""Training, decoding and constant fitting."""
