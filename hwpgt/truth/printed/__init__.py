"""Finding a document's tables in the PDF that Hancom printed of it."""
