"""One grammar of the text in Korean tables, for truth, metrics and records.

`folding` makes look-alike characters equal. `note_marks` sets footnote marks apart, `numbers` and
`units` read what is left, and `values` joins those steps to compare two cells. `wording` knows the
words that mark a header, a form's label or a note.
"""
