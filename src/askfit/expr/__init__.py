"""Expressions: trees, their text forms, random generation and compiled evaluation."""
