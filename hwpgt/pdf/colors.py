"""Whether a reader can tell two colours apart."""

from functools import lru_cache

from hwpgt.hwp.styles import Fill

Rgb = tuple[int, int, int]

PAPER: Rgb = (255, 255, 255)
# Contrast is the largest difference in one channel, so that yellow on white counts.
MAX_HIDDEN_CONTRAST = 10
MIN_LEGIBLE_CONTRAST = 32
"""Text between these two is neither hidden nor legible, and cannot be labelled."""

_PICTURE: Rgb = (128, 128, 128)


@lru_cache(maxsize=1024)
def rgb(color: str) -> Rgb:
    red, green, blue = bytes.fromhex(color[1:])
    return red, green, blue


def contrast(one: Rgb, other: Rgb) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2]))


def look_alike(one: Rgb, other: Rgb) -> bool:
    return contrast(one, other) <= MAX_HIDDEN_CONTRAST


def fill_rgb(fill: Fill | None, behind: Rgb = PAPER) -> Rgb:
    """One colour that stands for the whole fill."""
    if fill is None:
        return behind
    if fill.image:
        return _PICTURE
    colors = [rgb(color) for color in fill.gradient.colors] if fill.gradient else []
    colors = colors or [rgb(fill.color) if fill.color else behind]
    if fill.hatch_color:
        colors.append(rgb(fill.hatch_color))
    red, green, blue = (sum(channel) // len(colors) for channel in zip(*colors, strict=True))
    return red, green, blue
