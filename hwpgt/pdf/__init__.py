"""The one adapter for MuPDF. Nothing else in hwpgt imports `pymupdf`.

`document` opens, joins and rasterises PDFs. `page` reads what a page draws, with the help of
`glyphs` and `rules`. `tables` is MuPDF's own table finder.
`colors` compares colours, and needs no MuPDF.

The package uses MuPDF's low-level bindings, which may change in any release. So the version is
pinned, and tests/pdf/test_internals.py checks what is used.
"""
