"""Deciding which results still stand, from receipts and digests of the code."""
