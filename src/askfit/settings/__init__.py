"""Typed sections of the config. Loads without torch."""
