"""Breeding and selecting networks, and the gradient control at the same compute."""
