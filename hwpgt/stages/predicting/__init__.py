"""The parts of `predict`: which images need an answer, and who gives it."""
