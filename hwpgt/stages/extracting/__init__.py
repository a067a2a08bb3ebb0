"""The parts of `extract`: the work on each table, its scores, and records for users."""
