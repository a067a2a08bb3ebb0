"""Training the BROS extractor.

`examples` reads the labelled tables, and `start` loads the first weights. `tables` and
`cell_tables` make new tables from them, `sampling` picks a batch's, and `phases` has the losses.
"""
