"""The adapter for MuPDF: what a PDF's pages draw, and their pixels."""
