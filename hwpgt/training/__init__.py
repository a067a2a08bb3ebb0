"""Training of the networks from built datasets. It needs no renderer or PDF code."""
