"""Reads HWP 5, HWPX and HWPML files into one model, the Document. Start at read.py."""
