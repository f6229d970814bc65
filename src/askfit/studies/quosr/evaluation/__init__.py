"""Scoring each design's points under each regressor."""
