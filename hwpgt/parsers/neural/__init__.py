"""The default parser: OpenCV finds rules and ink, and small networks do the rest.

`parser.py` runs the steps, each of which has a file:

1. `preprocess`: turn the image upright, and reduce it to primitives, its rules and word boxes.
2. `rules`: find those rules, and erase them from the ink.
3. `separators`: propose every line that could part two rows or two columns.
4. `structure_net`: score the grid that those lines make.
5. `detection`: on a page, turn the scores into the boxes of tables.
6. `grid`: on a table, turn the scores into cells.
7. `text_lines`: cut each cell's ink into lines.
8. `recogniser`: turn each line into words.

A file's tolerances are at its top. A name that ends in `_TH` is a length in text heights, that
is, in multiples of `text_px`. One that ends in `_LEVEL` is a gray level, from 0 to 255.
"""
