"""From the search's candidates to the user's formulas: units, tidy numbers and notes."""
