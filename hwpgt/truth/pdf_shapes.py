"""The ink of a font's glyphs, for the few cases in which their boxes do not tell enough."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

from hwpgt.table import Box

_EM_PX = 128
_REACH_PX = 2 * _EM_PX
_ANTIALIAS_BITS = 8


@dataclass(frozen=True)
class Shape:
    font: Any = field(compare=False)
    """A Type 3 font draws nothing once its PDF is closed."""
    glyph_id: int
    outline_em: Box

    @cached_property
    def _ink(self) -> tuple[NDArray[np.bool_], int, int]:
        """With a blank rim, and where its corner lies from the glyph's origin."""
        upright = mupdf.FzMatrix(_EM_PX, 0, 0, -_EM_PX, 0, 0)
        room = mupdf.FzIrect(-_REACH_PX, -_REACH_PX, _REACH_PX, _REACH_PX)
        drawn = mupdf.fz_render_glyph_pixmap(
            self.font, self.glyph_id, upright, room, _ANTIALIAS_BITS
        )
        if not drawn.m_internal or not drawn.w() * drawn.h():
            return np.zeros((1, 1), np.bool_), 0, 0
        samples = np.array(drawn.fz_pixmap_samples_memoryview(), np.uint8)
        ink = samples.reshape(drawn.h(), drawn.w(), -1)[:, :, -1] > 127
        return np.pad(ink, 1), drawn.x() - 1, drawn.y() - 1

    def inks(self, xs_em: NDArray[Any], ys_em: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether the glyph covers each point. As in a font, y runs up."""
        ink, left_px, top_px = self._ink
        rows = (-ys_em * _EM_PX - top_px).clip(0, len(ink) - 1).astype(int)
        cols = (xs_em * _EM_PX - left_px).clip(0, ink.shape[1] - 1).astype(int)
        return np.asarray(ink[rows, cols])
