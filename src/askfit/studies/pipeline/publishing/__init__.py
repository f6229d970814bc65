"""The small, tracked copy of each study's results."""
