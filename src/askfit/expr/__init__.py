"""Expressions: trees, one parser, printers, and the kernel that computes them."""
