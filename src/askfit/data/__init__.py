"""Corpora, point designs and file formats."""
