"""Scoring the equations that networks and PySR write."""
