"""The steps of `hwpgt import`."""
