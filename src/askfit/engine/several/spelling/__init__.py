"""From a nest to the formula as a textbook would print it. Start at `shortest.py`."""
