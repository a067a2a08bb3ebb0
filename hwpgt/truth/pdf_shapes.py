"""The ink of a font's glyphs, for the few cases in which their boxes do not tell enough."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from hwpgt.table import Box

_EM_PX = 128
_ANTIALIAS_BITS = 8


def draw_glyph(font: Any, glyph_id: int, em_px: int) -> tuple[NDArray[np.uint8], int, int]:
    """How much of each pixel it covers, upright, and where the corner lies from its origin."""
    upright = mupdf.FzMatrix(em_px, 0, 0, -em_px, 0, 0)
    room = mupdf.FzIrect(-2 * em_px, -2 * em_px, 2 * em_px, 2 * em_px)
    drawn = mupdf.fz_render_glyph_pixmap(font, glyph_id, upright, room, _ANTIALIAS_BITS)
    if not drawn.m_internal or not drawn.w() * drawn.h():
        return np.zeros((0, 0), np.uint8), 0, 0
    samples = np.array(drawn.fz_pixmap_samples_memoryview(), np.uint8)
    return samples.reshape(drawn.h(), drawn.w(), -1)[:, :, -1], drawn.x(), drawn.y()


@dataclass(frozen=True)
class Shape:
    font: Any = field(compare=False)
    """A Type 3 font draws nothing once its PDF is closed."""
    glyph_id: int
    outline_em: Box

    @cached_property
    def _ink(self) -> tuple[NDArray[np.bool_], int, int]:
        """With a blank rim, and where its corner lies from the glyph's origin."""
        cover, left_px, top_px = draw_glyph(self.font, self.glyph_id, _EM_PX)
        return np.pad(cover > 127, 1), left_px - 1, top_px - 1

    def inks(self, xs_em: NDArray[Any], ys_em: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether the glyph covers each point. As in a font, y runs up."""
        ink, left_px, top_px = self._ink
        rows = (-ys_em * _EM_PX - top_px).clip(0, len(ink) - 1).astype(int)
        cols = (xs_em * _EM_PX - left_px).clip(0, ink.shape[1] - 1).astype(int)
        return np.asarray(ink[rows, cols])
