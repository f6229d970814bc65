"""The search in several variables, among nested sums of power laws. Start at `searcher.py`."""
