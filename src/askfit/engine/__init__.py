"""The search for a formula in one variable."""
