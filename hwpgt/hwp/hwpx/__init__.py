"""Reads HWPX, which keeps XML parts in a ZIP archive."""
