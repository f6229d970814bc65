"""Tests of the search in several variables, and of its peers on formulas from outside."""
