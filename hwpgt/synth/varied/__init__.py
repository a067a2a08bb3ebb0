"""Seeded documents that differ as widely as real ones, to train parsers on."""
