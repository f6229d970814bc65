"""Tests of whether intervals and bands hold the truth as often as they say."""
