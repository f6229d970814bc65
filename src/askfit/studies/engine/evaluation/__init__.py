"""The engine and its peers on generated functions."""
