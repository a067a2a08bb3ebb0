"""All the rules and shading edges of an image, and the ink that is left without them."""

from dataclasses import dataclass

import cv2
import numpy as np

from hwpgt.parsers.neural.dotted_rules import Remains, find_dotted
from hwpgt.parsers.neural.ink import Ink
from hwpgt.parsers.neural.line_image import Gray
from hwpgt.parsers.neural.masks import above, closed, grown, opened, piece_boxes, sizes, transposed
from hwpgt.parsers.neural.rules import HORIZONTAL, MAX_THICKNESS, VERTICAL, Kind, Rules, as_rules
from hwpgt.parsers.neural.solid_rules import Strokes

_MAX_BREAK = 1.3
_MIN_SHADE_STEP = 5


@dataclass(frozen=True, slots=True)
class Ruling:
    horizontal: Rules
    vertical: Rules
    text_mask: Gray
    doubtful_mask: Gray
    """Short upright strokes. Any that end up inside a cell were parts of letters after all."""


def find_ruling(ink: Ink, text_px: float) -> Ruling:
    across = Strokes.find(ink.mask, ink.strength, HORIZONTAL, text_px)
    down = Strokes.find(transposed(ink.mask), transposed(ink.strength), VERTICAL, text_px)
    is_across = across.are_rules(crossing=down.rules[:0])
    is_down = down.are_rules(across.rules[is_across])

    solid = across.painted(is_across) | transposed(down.painted(is_down))
    remains = Remains.of(ink, grown(solid, 3, 3))
    dotted_across, band_across = find_dotted(remains, down.rules[is_down], HORIZONTAL, text_px)
    crossing = np.vstack([across.rules[is_across], dotted_across])
    dotted_down, band_down = find_dotted(remains.transposed(), crossing, VERTICAL, text_px)
    soft_across = np.vstack([dotted_across, _shade_edges(ink.paper, ink.noise, text_px)])
    soft_down = np.vstack([dotted_down, _shade_edges(transposed(ink.paper), ink.noise, text_px)])

    # Short strokes are judged again, now that all that they could end on is known.
    is_across = across.are_rules(np.vstack([down.rules[is_down], soft_down]))
    horizontal = np.vstack([across.rules[is_across], soft_across])
    is_down = down.are_rules(horizontal)
    vertical = np.vstack([down.rules[is_down], soft_down])

    drawn_across = grown(across.painted(is_across), 3, 3) | band_across
    drawn_down = transposed(grown(down.painted(is_down), 3, 3) | band_down)
    is_short = sizes(down.boxes)[0] < VERTICAL.free * text_px
    doubtful = transposed(grown(down.painted(is_down & is_short), 3, 3)) & ink.mask & ~drawn_across
    text = _erased(ink.mask, drawn_across, drawn_down, text_px)
    return Ruling(horizontal, vertical, text, doubtful)


def _shade_edges(paper: Gray, noise: float, text_px: float) -> Rules:
    steps = np.zeros_like(paper)
    if len(paper) > 2:
        steps[1:-1] = cv2.absdiff(paper[2:], paper[:-2])
    edges = above(steps, _MIN_SHADE_STEP + noise / 8)
    boxes = piece_boxes(opened(edges, HORIZONTAL.shortest * text_px, 1))
    return as_rules(boxes[sizes(boxes)[1] < MAX_THICKNESS * text_px], Kind.SHADE)


def _erased(mask: Gray, across: Gray, down: Gray, text_px: float) -> Gray:
    """Without the rules, nor the crumbs along their edges and in their breaks."""
    mask = mask & ~(across | down)
    bridged = closed(across, _MAX_BREAK * text_px, 1) | closed(down, 1, _MAX_BREAK * text_px)
    clear = mask & ~grown(bridged, 5, 5)
    if np.count_nonzero(clear) < np.count_nonzero(mask):
        for x0, y0, x1, y1 in piece_boxes(mask).tolist():
            if not clear[y0:y1, x0:x1].any():
                mask[y0:y1, x0:x1] = 0
    return mask
