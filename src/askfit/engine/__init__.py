"""Finds a formula for a table, and says what to measure next. Start at `fitting.py`."""
