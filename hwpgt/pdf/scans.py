"""The pages of a scanner's PDF, which are pictures with a resolution of their own."""

import math

import numpy as np
import pymupdf

from hwpgt.pdf.document import Page, Pixels
from hwpgt.table import PT_PER_INCH

_MIN_SHARE_OF_PAGE = 0.25


def scan_dpi(page: Page) -> float | None:
    """Return the finest resolution of the page's pictures, or None if they cover little of it.

    A scanner may write one picture, strips, or a sharp layer of text over a coarse one of paper.
    """
    covered_pt2, finest = 0.0, 0.0
    for image in page.get_image_info():
        a, b, c, d = image["transform"][:4]
        if area_pt2 := abs(a * d - b * c):
            covered_pt2 += area_pt2
            sides = image["width"] / math.hypot(a, b), image["height"] / math.hypot(c, d)
            finest = max(finest, *sides)
    is_scan = covered_pt2 >= _MIN_SHARE_OF_PAGE * page.rect.get_area()
    return finest * PT_PER_INCH if is_scan else None


def rasterise_scan(page: Page, dpi: float) -> Pixels:
    """Draw the page on a whole number of pixels, so that a picture that fills it is just copied."""
    sides_pt = page.rect.width, page.rect.height
    zooms = (max(1, round(side * dpi / PT_PER_INCH)) / side for side in sides_pt)
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(*zooms), colorspace=pymupdf.csRGB, alpha=False)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
