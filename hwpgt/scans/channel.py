"""Making a clean page's ink look as it would in a given scan.

A `Channel` is one blur and then one tone curve, which stands for the spread of toner, gamma or a
threshold. `adjusted` then follows what varies over a page: strength, focus and exact position. It
is too stiff to turn one letter into another.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import cv2
import numpy as np

from hwpgt.scans.glyphs import Text
from hwpgt.scans.ink import Floats, Gray, blurred, dilated

_BLURS_PX = (0.45, 0.6, 0.75, 0.9, 1.1, 1.3, 1.55, 1.85, 2.2, 2.7, 3.3)
_TILE_PX, _TILES = 48, 40
_TONE_BINS = 32

_REGION_PX = 256
# How much evidence it takes for each level to depart from the one above it, in strength, offset,
# contrast, two shifts and three blurs. Rasterisers put each glyph up to half a pixel out.
_STIFFNESS = {
    "page": (0.01,) * 8,
    "region": (3, 30, 3, 0.3, 0.3, 0.3, 0.3, 0.3),
    "word": (3, 50, 3, 0.02, 0.02, 1, 1, 1),
    "glyph": (300, 1e4, 1e4, 0.3, 0.3, 1e4, 1e4, 1e4),
}


class Channel(NamedTuple):
    """What printing and scanning did to the ink."""

    blur_px: float
    tone: Gray
    """This maps blurred ink to the scan's."""
    misfit: float

    @classmethod
    def of(cls, clean: Gray, scan: Gray, text: Text) -> Channel:
        """Estimate it on tiles of text from all over the page."""
        chosen = text.glyph_boxes[np.linspace(0, len(text.words) - 1, _TILES).astype(int)]
        corners = (chosen[:, :2] - _TILE_PX // 4).clip(0, np.array(clean.shape[::-1]) - _TILE_PX)
        clean, scan, drawn = (
            np.concatenate([image[y : y + _TILE_PX, x : x + _TILE_PX] for x, y in corners])
            for image in (clean, scan, text.drawn)
        )
        # A tile's rim is blurred with its neighbour's.
        inner = np.tile(np.pad(np.ones((_TILE_PX - 12,) * 2, bool), 6), (_TILES, 1))
        is_text = inner & (dilated(drawn, 3) == 0)
        samples = np.flatnonzero(is_text if is_text.any() else inner)[::2]
        seen, fits = scan.take(samples), []
        for sigma in _BLURS_PX:
            latent = blurred(clean, sigma).take(samples)
            tone = _tone(latent, seen)
            fits.append(cls(sigma, tone, float(np.std(seen - tone[latent].astype(float)))))
        return min(fits, key=lambda fit: fit.misfit)

    @property
    def floor(self) -> float:
        """This is the ink, from 0 to 1, that noise alone gives bare paper."""
        return float(self.tone[0]) / 255

    def predict(self, ink: Gray) -> Gray:
        return cast(Gray, cv2.LUT(blurred(ink, self.blur_px), self.tone))


def _tone(latent: Gray, seen: Gray) -> Gray:
    bins = latent // (256 // _TONE_BINS)
    counts = np.bincount(bins, minlength=_TONE_BINS)
    known = counts >= min(20, counts.max())
    xs, ys = (np.bincount(bins, v, _TONE_BINS)[known] / counts[known] for v in (latent, seen))
    ys = np.maximum.accumulate(ys)
    # Ink darker than any that was sampled goes on darkening, but less.
    end = min(255, ys[-1] * (1 + 0.5 * (255 / max(xs[-1], 1) - 1)))
    return np.asarray(np.interp(np.arange(256), [*xs, 256], [*ys, end]).round(), np.uint8)


def adjusted(text: Text, predicted: Gray, seen: Floats, weights: Floats) -> Floats:
    """Return the prediction at the text's pixels, adjusted by ridge regression to what is seen."""
    width = predicted.shape[1]
    middle, left, right, up, down = (text.at(predicted, by) for by in (0, -1, 1, -width, width))
    slant = text.at(predicted, width + 1) + text.at(predicted, -width - 1)
    slant -= text.at(predicted, width - 1) + text.at(predicted, 1 - width)
    terms = [
        middle,
        np.ones_like(middle),
        middle * (middle - 0.5),
        (right - left) / 2,
        (down - up) / 2,
        left + right - 2 * middle,
        up + down - 2 * middle,
        slant / 4,
    ]
    stacked = np.stack([*terms, seen - middle]) * weights
    ends = np.r_[text.glyph_starts[1:], len(middle)]
    blocks = (stacked[:, a:b] for a, b in zip(text.glyph_starts, ends, strict=True))
    products = np.array([block[:-1] @ block.T for block in blocks], float)
    x, y = (text.word_peaks(text.glyph_boxes[:, side]).astype(int) // _REGION_PX for side in (0, 1))
    regions = np.unique(y * width + x, return_inverse=True)[1]
    levels = [np.zeros_like(regions), regions, text.words, np.arange(len(regions))]
    coefficients = np.zeros((len(regions), len(terms)))
    for groups, stiffness in zip(levels, _STIFFNESS.values(), strict=True):
        left_over = products.copy()
        left_over[..., -1] -= (products[..., :-1] @ coefficients[..., None])[..., 0]
        totals = np.zeros((groups.max() + 1, *products.shape[1:]))
        np.add.at(totals, groups, left_over)
        step = np.linalg.solve(totals[..., :-1] + np.diag(stiffness), totals[..., -1:])
        coefficients += step[groups, :, 0]
    changes = (text.spread(each) * term for each, term in zip(coefficients.T, terms, strict=True))
    return cast(Floats, middle + sum(changes))
