"""Setting results side by side: a researcher's own formulas, and one run against another."""
