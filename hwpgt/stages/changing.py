"""This has moved to `hwpgt.dataset.repair`."""

from hwpgt.dataset.repair import changing as changing  # OLD-NAME
