"""The steps of `hwpgt export`."""
