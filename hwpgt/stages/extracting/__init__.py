"""The parts of `extract`: the words that go in, the work on them, and what comes out."""
