"""Document to PDF, and PDF to pixels."""
