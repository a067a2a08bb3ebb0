"""Colours, and whether a person can tell two of them apart."""

from functools import lru_cache

Rgb = tuple[int, int, int]

PAPER: Rgb = (255, 255, 255)
# Contrast is the largest difference in one channel, so that yellow on white counts.
MAX_HIDDEN_CONTRAST = 10
MIN_LEGIBLE_CONTRAST = 32
"""Text between these two is neither hidden nor legible, and cannot be labelled."""


@lru_cache(maxsize=1024)
def rgb(color: str) -> Rgb:
    """Parse a colour that is written as `#rrggbb`."""
    red, green, blue = bytes.fromhex(color[1:])
    return red, green, blue


def contrast(one: Rgb, other: Rgb) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


@lru_cache(maxsize=1024)
def look_alike(one: Rgb, other: Rgb) -> bool:
    return contrast(one, other) <= MAX_HIDDEN_CONTRAST
