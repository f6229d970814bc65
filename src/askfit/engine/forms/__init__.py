"""Forms, which are what the search searches: their neighbours, starts and description length."""
