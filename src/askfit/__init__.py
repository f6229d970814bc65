"""Neural symbolic regression that asks for its data."""

__version__ = "0.1.0"
