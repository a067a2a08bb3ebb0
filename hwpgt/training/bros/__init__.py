"""Training the BROS extractor.

`examples` reads the labelled tables, and `start` loads the first weights. `tables` gives them
to the generator in `hwpgt.synth`, and `phases` samples the batches and has the losses.
"""
