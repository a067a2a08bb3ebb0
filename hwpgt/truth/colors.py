"""Whether a reader can tell two colours apart."""

Rgb = tuple[int, int, int]
