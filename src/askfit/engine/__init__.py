"""Searching and ranking formulas for a table of measurements, and choosing the next x."""
