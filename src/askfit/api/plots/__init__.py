"""A user's table with its fit, or with where to measure next. Names are drawn as plain text."""
