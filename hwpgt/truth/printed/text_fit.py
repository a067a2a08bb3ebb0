"""How far a cell's printed text is from where its margins and alignment would put it."""

from collections.abc import Sequence

import numpy as np

from hwpgt.hwp.document import NativeCell, Paragraph, Run
from hwpgt.hwp.styles import SHARE_BEFORE
from hwpgt.table import Box
from hwpgt.truth.printed.heights import content_height_pt
from hwpgt.truth.printed.sheets import Pens

# Hancom puts the baseline this far down a line, whatever the font.
BASELINE_SHARE = 0.85


def printed_height_pt(pens: Pens, glyphs: Sequence[int]) -> float:
    """From the top of the first line to the bottom of the last."""
    baselines, sizes = pens.baseline[glyphs], pens.size[glyphs]
    tops = baselines - BASELINE_SHARE * sizes
    return float((tops + sizes).max() - tops.min())


def shift_pt(
    cell: NativeCell, box: Box, pens: Pens, glyphs: Sequence[int], scale: float
) -> tuple[float, float]:
    """How far right and down `box` should move to fit the cell's `glyphs`."""
    paragraph = next(filter(_has_text, cell.paragraphs), Paragraph())
    first = glyphs[0]
    on_line = np.abs(pens.baseline[glyphs] - pens.baseline[first]) < pens.size[first] / 2
    left, right = float(pens.left[first]), float(pens.right[glyphs][on_line].max(initial=0))
    style, margins = paragraph.style, cell.margins
    x0 = box.x0 + (margins.left + style.margins.left + max(style.indent_pt, 0)) * scale
    x1 = box.x1 - (margins.right + style.margins.right) * scale
    due_x = x0 + SHARE_BEFORE.get(style.align, 0) * (x1 - x0 - (right - left))

    if paragraph.lines:
        height = content_height_pt(cell) * scale
        drop = (paragraph.lines[0].top_pt + paragraph.lines[0].baseline_pt) * scale
    else:
        height = printed_height_pt(pens, glyphs)
        drop = BASELINE_SHARE * float(pens.size[first])
    y0, y1 = box.y0 + margins.top * scale, box.y1 - margins.bottom * scale
    due_y = y0 + SHARE_BEFORE.get(cell.align, 0) * (y1 - y0 - height) + drop
    return left - due_x, float(pens.baseline[first]) - due_y


def _has_text(paragraph: Paragraph) -> bool:
    return bool(paragraph.marker) or any(
        isinstance(item, Run) and item.text.strip() for item in paragraph.items
    )
