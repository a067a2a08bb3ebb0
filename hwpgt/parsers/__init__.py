"""Pixels to Table."""
