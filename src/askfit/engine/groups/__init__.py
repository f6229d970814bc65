"""One formula for several groups of rows, such as treated and untreated. Start at `fit.py`."""
