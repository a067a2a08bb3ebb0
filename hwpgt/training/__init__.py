"""Trains the networks of `parsers.neural` from built datasets. Needs no renderer or PDF code."""
