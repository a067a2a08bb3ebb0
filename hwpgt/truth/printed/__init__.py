"""Finding a document's tables in the PDF that Hancom printed of it.

`locate` is the way in. It reads the PDF (`pages`) and lists the tables to look for (`parts`). Then
`search` decides which printed table is which, from the candidates that `by_clips` or `by_rules`
offers on each sheet.
"""
