"""Bytes to Document: every format gives the same model."""
