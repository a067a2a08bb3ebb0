"""Results in words, for a terminal or a Prefect artifact."""
