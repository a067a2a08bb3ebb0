"""Entities and links of a visible grid: neighbours exactly, classes and headers by rule."""
