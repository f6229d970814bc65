"""Sources of forms for the search to try, one a file. `source.py` says what a source is."""
