"""One grammar of Korean table text for truth, metrics and records."""
