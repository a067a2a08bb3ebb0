"""Document to HWPX."""
