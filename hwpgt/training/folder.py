"""Moved to `loop.py`."""

from hwpgt.training.loop import training_into as training_into  # OLD-NAME
