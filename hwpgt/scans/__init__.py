"""From a scan or a photo to the clean page that it shows. It knows pixels, and no dataset.

1. `retrieval` finds the pages that look like the scan, through an index of local features.
2. `registration` maps one of them onto the scan, allowing for perspective and the paper's bend.
3. `ink` separates the ink from the paper, the fills and the light, in both images alike.
4. `channel` makes the page's `glyphs` look as they would in this scan.
5. `comparison` measures where the scan still differs, and `verification` judges each table by that.

`matching` drives these steps, and chooses among pages of one template. `surroundings` looks
round the page.
"""
