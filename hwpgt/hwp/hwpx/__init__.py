"""HWPX: XML parts in a ZIP archive."""
