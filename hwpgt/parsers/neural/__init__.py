"""The default parser: OpenCV finds rules and ink, and small networks do the rest.

`parser.py` runs the steps, each of which has a file:

1. `preprocess` reduces an image to primitives, its rules and word boxes. It uses `lighting`,
   `rectify`, `ink`, `overprints` and `rules`. `orientation` turns an image that needs it.
2. `phrases` groups the words to be read, and turns their texts into traits.
3. `separators` proposes every line that could part two rows or two columns.
4. `nodes` describes the grid that those lines make, and `structure_net` scores it.
5. On a page, `detection` turns the scores into the boxes of tables, which `pages` confirms.
6. On a table, `grid` chooses among whole grids, with `parting_rules`, `merging` and `slivers`.
7. `cell_texts` reads each cell: `text_lines` cuts its lines, `recogniser` has `recognition_net`
   score them, `decoding` gives their characters, and `bigrams` and `cell_formats` settle the
   doubtful ones.
8. `confidence` says how far each cell can be trusted.

`model` holds the networks and their weights file. Only it and the `_net` files import torch: the
steps know the networks as the `scorers`. On a CPU, `onnx_scorers` runs them without torch.

A file's tolerances are at its top. A name that ends in `_TH` is a length in text heights, that
is, in multiples of `text_px`. One that ends in `_LEVEL` is a gray level, from 0 to 255.
"""
