"""The search for forms, in units of its own. Start at `ranking.py`."""
