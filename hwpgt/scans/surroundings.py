"""Ink that the clean page does not account for, and that could be a table with no label.

It may be pasted or drawn on the page, or printed on another sheet in a photo's frame.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from hwpgt.scans.ink import (
    Gray,
    above,
    blobs,
    dilated,
    mask_of,
    plain_ink,
    shrunk,
    square,
    window,
)
from hwpgt.scans.matching import THUMBNAIL_SHRINK
from hwpgt.scans.registration import Registration
from hwpgt.table import Box

# Lengths are in the pixels of a page's thumbnail.
_MIN_INK, _FAINTEST_INK = 50, 6
_PAGE_RIM_PX = 12
_GAP_PX = 8
_MIN_SIDE_PX = 14
_MIN_SHARE_OF_PAPER = 0.8


def added_to_page(page: Gray, scan: Gray, tables_px: Sequence[Box]) -> list[Box]:
    """Compare the thumbnails of a page and its rectified scan. Boxes are in the page's pixels."""
    tables = mask_of([box.scaled(1 / THUMBNAIL_SHRINK) for box in tables_px], page.shape)
    inner = mask_of([Box(0, 0, *page.shape[::-1]).grown(-_PAGE_RIM_PX)], page.shape)
    added = above(scan, _MIN_INK) & inner & ~dilated(above(page, _FAINTEST_INK) | tables, 2)
    return [box.scaled(THUMBNAIL_SHRINK) for box in _patches(added)]


def other_papers(scan: Gray, registration: Registration) -> list[Box]:
    """Return the places outside the page where ink lies on something as bright as the page."""
    small = shrunk(scan, factor := 1 / (THUMBNAIL_SHRINK * registration.scale))
    outline = registration.outlines([Box(0, 0, *registration.size_px)])[0] * factor
    page = np.zeros_like(small)
    cv2.fillPoly(page, [outline.astype(np.int32)], 255)
    ground = cv2.morphologyEx(small, cv2.MORPH_CLOSE, square(9))
    is_paper = above(ground, _MIN_SHARE_OF_PAPER * cv2.mean(ground, page)[0])
    ink = above(plain_ink(small, 9), _MIN_INK) & is_paper & ~dilated(page, _PAGE_RIM_PX)
    return [box.scaled(1 / factor) for box in _patches(ink)]


def _patches(ink: Gray) -> list[Box]:
    """A crease or a sheet's edge is one long line, which is thin or fills little of its box."""
    near = dilated(ink, _GAP_PX)
    boxes = (box.grown(-_GAP_PX) for box in blobs(near) if near[window(box)].mean() > 255 / 3)
    return [box for box in boxes if min(box.width, box.height) >= _MIN_SIDE_PX]
