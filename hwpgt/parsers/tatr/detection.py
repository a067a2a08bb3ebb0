"""Finding the tables on a page."""

from functools import cache, partial

import cv2
import numpy as np
from PIL.Image import Image

from hwpgt.parsers.pages import Detector
from hwpgt.parsers.tatr.ink import Ink, find_ink
from hwpgt.parsers.tatr.model import ObjectFinder
from hwpgt.table import Box

MODEL = "microsoft/table-transformer-detection"
LONGEST_SIDE_PX = 800
LOWEST_SCORE = 0.5
MOST_OVERLAP = 0.5
# In glyph heights.
RULE_REACH = 1.0
UNRULED_MARGIN = 0.3
LEAST_RULE_SHARE = 0.5
"""A rule is a table's own if this much of it lies beside or within the table."""


@cache
def load_detector(device: str) -> Detector:
    return partial(_detect, ObjectFinder(MODEL, device))


def _detect(finder: ObjectFinder, page: Image) -> list[Box]:
    found = [f for f in finder.find(page, LONGEST_SIDE_PX) if f.score >= LOWEST_SCORE]
    if not found:
        return []
    ink = find_ink(page)
    return outlines([f.box_px for f in sorted(found, key=lambda f: -f.score)], ink)


def outlines(surest_first_px: list[Box], ink: Ink) -> list[Box]:
    """The model boxes a table's text; its outline takes in its rules. In reading order."""
    _, _, sizes, _ = cv2.connectedComponentsWithStats(
        (ink.horizontal_rules | ink.vertical_rules).astype(np.uint8)
    )
    rules = [Box(x, y, x + width, y + height) for x, y, width, height, _ in sizes[1:].tolist()]
    page = Box(0, 0, *ink.grey.shape[::-1])
    kept: list[Box] = []
    for text in surest_first_px:
        near = text.grown(RULE_REACH * ink.glyph_px)
        own = [rule for rule in rules if rule.clipped(near).area >= LEAST_RULE_SHARE * rule.area]
        box = Box.around([text.grown(UNRULED_MARGIN * ink.glyph_px), *own]).clipped(page)
        if box.area and all(
            box.clipped(k).area < MOST_OVERLAP * min(box.area, k.area) for k in kept
        ):
            kept.append(Box(*map(round, box)))
    return sorted(kept, key=lambda box: (box.y0, box.x0))
