"""Turning a search's ranking into the result that a user sees.

Start with `candidates.py`, which picks the formulas to report. Each is refitted on all the rows
(`refit.py`), checked for poles that the data do not show (`poles.py`), and given short constants
(`rounding.py`). `notes.py` then says what the user should beware of. A parametric fit uses the
refit and the notes too.
"""
