"""What a page shows of a table, checked against the page itself."""
