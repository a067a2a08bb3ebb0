"""Training the BROS extractor.

`examples` reads the labelled tables, and `start` loads the first weights. `layout`, `augment` and
`synthetic_tables` make new tables from them, and `phases` samples the batches and has the losses.
"""
