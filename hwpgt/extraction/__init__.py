"""From a table to its entities, links and records, by rules or by BROS."""
