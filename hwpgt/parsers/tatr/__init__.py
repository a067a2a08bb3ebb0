"""Table Transformer, with Tesseract reading the cells."""
