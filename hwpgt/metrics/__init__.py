"""Scores, as pure functions on Tables."""
