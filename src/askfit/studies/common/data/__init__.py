"""Corpora, designs of points, and their files."""
