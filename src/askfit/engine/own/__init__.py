"""A formula that the user typed: reading it, finding its starts, and fitting it."""
