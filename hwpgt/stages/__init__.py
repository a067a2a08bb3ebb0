"""Each operation as a plain function, which commands and flows both call."""
