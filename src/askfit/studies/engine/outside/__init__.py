"""Tests on files from outside: known formulas, NIST's problems, and real measurements."""
