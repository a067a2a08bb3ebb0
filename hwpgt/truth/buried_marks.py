"""Squeezed text can push a decimal point under the digits beside it. 37.3 then shows as 373."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hwpgt.truth.failure import VerificationError
from hwpgt.truth.pdf_glyphs import Glyph
from hwpgt.truth.spelling import fold

SMALL_MARKS = frozenset(".,·-'‘’․．，−–")
# What is left of a 10 pt point is then two pixels at 200 dpi.
MAX_BURIED_SHARE = 0.8
_SAMPLES = (np.arange(12) + 0.5) / 12


def check_marks_show(glyphs: Sequence[Glyph]) -> None:
    """`glyphs` are a cell's, in reading order."""
    for index, mark in enumerate(glyphs):
        if fold(mark.char) in SMALL_MARKS:
            beside = [*glyphs[max(index - 1, 0) : index], *glyphs[index + 1 : index + 2]]
            if buried_share(mark, beside) > MAX_BURIED_SHARE:
                raise VerificationError("overprinted", f"{mark.char!r} is lost in its neighbours")


def buried_share(mark: Glyph, others: Sequence[Glyph]) -> float:
    box = mark.box
    over = [other for other in others if box.clipped(other.box).area]
    if not over:
        return 0.0
    xs, ys = np.meshgrid(box.x0 + _SAMPLES * box.width, box.y0 + _SAMPLES * box.height)
    own = _inks(mark, xs, ys)
    covered = np.any([_inks(other, xs, ys) for other in over], axis=0)
    return float((own & covered).sum() / max(own.sum(), 1))


def _inks(glyph: Glyph, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> NDArray[np.bool_]:
    if not glyph.shape:
        return np.zeros(xs.shape, np.bool_)
    a, b, c, d = glyph.em_pt
    xs, ys, area = xs - glyph.origin[0], ys - glyph.origin[1], a * d - b * c
    return glyph.shape.inks((d * xs - c * ys) / area, (a * ys - b * xs) / area)
