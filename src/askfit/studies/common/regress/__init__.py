"""Turning points into an equation: teaching a network skeletons, and fitting their constants."""
