"""A control image, which tells a run of bad images from a fault that every image will get.

Servers and programs word such faults in countless ways, but all of them fail on an easy image too.
"""

from PIL import Image, ImageDraw

FAILURES_BEFORE_CONTROL = 3
"""In a row."""
_CELL_WIDTH_PX, _CELL_HEIGHT_PX, _MARGIN_PX = 200, 100, 24


def control_image() -> Image.Image:
    """A small ruled table that no limit or filter refuses."""
    size = 2 * (_CELL_WIDTH_PX + _MARGIN_PX), 2 * (_CELL_HEIGHT_PX + _MARGIN_PX)
    image = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(image)
    for index, text in enumerate(("Year", "Total", "2024", "120")):
        row, col = divmod(index, 2)
        x, y = _MARGIN_PX + col * _CELL_WIDTH_PX, _MARGIN_PX + row * _CELL_HEIGHT_PX
        pen.rectangle((x, y, x + _CELL_WIDTH_PX, y + _CELL_HEIGHT_PX), outline="black", width=2)
        pen.text((x + _MARGIN_PX, y + _MARGIN_PX), text, "black", font_size=32)
    return image
