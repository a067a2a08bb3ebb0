"""The glyphs of a clean page, as lists of pixels over which sums are quick.

They are blobs of ink, found with no knowledge of fonts: a glyph here may be a part of a syllable,
or two letters that touch.
"""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.scans.ink import Floats, Gray, above, dilated, exceeds, runs, square

Numbers = NDArray[np.integer[Any]]

_MIN_INK = 20
_MIN_RULE_PX = 65
_LARGE_EM_PX = 55
"""Larger letters have strokes as long as a rule."""
_GLYPH_REACH_PX = 4


class Text(NamedTuple):
    """The pixels in and round the clean page's glyphs, one glyph after another."""

    pixels: Numbers
    """These index the flattened page."""
    glyph_starts: Numbers
    """This says where each glyph's pixels start."""
    words: Numbers
    """This has each glyph's word."""
    glyph_boxes: Numbers
    drawn: Gray
    """This is the ink that is no text: rules, and whatever else lies where no text should."""

    @classmethod
    def of(cls, ink: Gray, ems_px: Gray) -> Text | None:
        """`ems_px` is 0 where there can be no text. Returns None if the page has none."""
        inked = above(ink, _MIN_INK)
        rules = runs(inked, _MIN_RULE_PX, 1) | runs(inked, 1, _MIN_RULE_PX)
        mask = inked & above(ems_px, 0) & (~rules | above(ems_px, _LARGE_EM_PX))
        mask[:8] = mask[-8:] = mask[:, :8] = mask[:, -8:] = 0
        drawn = ink & inked & ~mask
        # Half of the darkest ink nearby parts the glyphs, whatever their colour.
        cores = mask & exceeds(ink, dilated(ink & mask, 2) >> 1)
        _, glyphs = cv2.connectedComponents(cv2.dilate(cores, np.ones((3, 1), np.uint8)))
        labels: NDArray[Any] = glyphs.astype(np.uint16 if glyphs.max() < 2**16 else np.float32)
        for _ in range(_GLYPH_REACH_PX // 2):
            cv2.copyTo(cv2.dilate(labels, square(5)), (labels == 0).view(np.uint8), labels)
        pixels = np.flatnonzero(labels > 0)
        if not len(pixels):
            return None
        pixels = pixels[np.argsort(labels.ravel()[pixels], kind="stable")]
        starts = np.flatnonzero(np.diff(labels.ravel()[pixels], prepend=0))
        is_core = cores.ravel()[pixels] > 0
        core = pixels[is_core]
        core_starts = np.r_[0, np.cumsum(np.add.reduceat(is_core, starts, dtype=int))[:-1]]
        places = np.stack(np.divmod(core, ink.shape[1])[::-1], axis=1)
        firsts, lasts = (end.reduceat(places, core_starts) for end in (np.minimum, np.maximum))
        _, joined = cv2.connectedComponents(cv2.dilate(cores, np.ones((5, 9), np.uint8)))
        words = joined.ravel()[core[core_starts]]
        boxes = np.c_[firsts, lasts + 1]
        return cls(pixels, starts, np.unique(words, return_inverse=True)[1], boxes, drawn)

    def at(self, image: NDArray[Any], offset: int = 0) -> Floats:
        """Return the image's values at these pixels, from 0 to 1."""
        return cast(Floats, image.ravel().take(self.pixels + offset) * np.float32(1 / 255))

    def image(self, of_pixels: Floats) -> Gray:
        """Put values from 0 to 1 in their places on the page."""
        image = np.zeros_like(self.drawn)
        image.ravel()[self.pixels] = (of_pixels * 255 + 0.5).clip(0, 255)
        return image

    def spread(self, of_glyphs: NDArray[Any]) -> Any:
        """Give each pixel its glyph's value."""
        counts = np.diff(self.glyph_starts, append=len(self.pixels))
        return np.repeat(of_glyphs.astype(np.float32), counts)

    def sums(self, of_pixels: Floats) -> Any:
        return np.add.reduceat(of_pixels, self.glyph_starts)

    def peaks(self, of_pixels: Floats) -> Any:
        return np.maximum.reduceat(of_pixels, self.glyph_starts)

    def word_peaks(self, of_glyphs: NDArray[Any]) -> Any:
        """Give each glyph the greatest value in its word."""
        peaks = np.zeros(self.words.max() + 1)
        np.maximum.at(peaks, self.words, of_glyphs)
        return peaks[self.words]

    def word_sums(self, of_pixels: Floats) -> Any:
        """Give each glyph the sum over its word."""
        return np.bincount(self.words, self.sums(of_pixels))[self.words]
