"""Document to binary HWP 5."""
