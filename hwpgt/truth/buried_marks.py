"""Squeezed text can push a decimal point under the digits beside it. 37.3 then shows as 373."""

from collections.abc import Sequence

import numpy as np

from hwpgt.truth.failure import VerificationError
from hwpgt.truth.pdf_glyphs import Glyph

SMALL_MARKS = frozenset(".,·-'")
# What is left of a 10 pt point is then two pixels at 200 dpi.
MAX_BURIED_SHARE = 0.8
_SAMPLES = (np.arange(12) + 0.5) / 12


def check_marks_show(glyphs: Sequence[Glyph]) -> None:
    """`glyphs` are a cell's, in reading order."""
    for index, mark in enumerate(glyphs):
        if mark.char in SMALL_MARKS:
            beside = [*glyphs[max(index - 1, 0) : index], *glyphs[index + 1 : index + 2]]
            if buried_share(mark, beside) > MAX_BURIED_SHARE:
                raise VerificationError("overprinted", f"{mark.char!r} is lost in its neighbours")


def buried_share(mark: Glyph, others: Sequence[Glyph]) -> float:
    box = mark.box
    over = [(o.shape, o.box) for o in others if o.shape and box.clipped(o.box).area]
    if not over or not mark.shape:
        return 0.0
    xs, ys = box.x0 + _SAMPLES * box.width, box.y0 + _SAMPLES * box.height
    own = mark.shape.inks(box, xs, ys)
    covered = np.any([shape.inks(its_box, xs, ys) for shape, its_box in over], axis=0)
    return float((own & covered).sum() / max(own.sum(), 1))
