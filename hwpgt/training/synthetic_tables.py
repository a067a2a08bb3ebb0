"""Give the structure networks synthetic and augmented tables, as `preprocess` would find them.

`hwpgt.synth` lays them out in ems. This converts between its drawings and primitives in pixels.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

import numpy as np

from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rectify import USUAL_TEXT_PX
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT
from hwpgt.synth.augment import augmented, refilled, restyled, sample_layout
from hwpgt.synth.blocks import Floats
from hwpgt.synth.degradation import degraded, joined, with_loose_jamo
from hwpgt.synth.layout import Drawing, Indices, Layout, Mask
from hwpgt.training.examples import GridExample

# A primitive's `text_px` is this tall, and ink is joined into words across gaps up to the second.
_TEXT_EM = 0.87
_WORD_GAP_EM = 0.36 * _TEXT_EM
_SAME_LINE_EM = 0.45
_MARGIN_PX = 11

_NEW_LAYOUT_SHARE = 0.7
_REFILLED_SHARE, _SYNTHETIC_REFILLED_SHARE = 0.3, 0.06
_MAX_NEW_WORDS = 500
_KEPT_LAYOUTS = 4000


def sample_grid(rng: Random) -> GridExample:
    """Sample a synthetic table, restyled and degraded."""
    layout = sample_layout(rng)
    if rng.random() < _SYNTHETIC_REFILLED_SHARE:
        layout = refilled(layout, sample_layout(rng, most_rows=3), rng)
    layout = restyled(layout, rng)
    drawing = with_loose_jamo(degraded(joined(layout.drawn(), _WORD_GAP_EM, " "), rng), rng)
    return _example(layout, drawing, layout.has_role("column_header"), rng)


class GridAugmenter:
    """Makes new examples of real ones."""

    def __init__(self, examples: Sequence[GridExample]) -> None:
        self._examples = examples
        self._layout = lru_cache(_KEPT_LAYOUTS)(lambda index: layout_of(examples[index]))

    def sample(self, index: int, rng: Random) -> GridExample:
        """Restyle and degrade that example. It mostly gets other rows, columns and texts too."""
        layout = self._layout(index)
        if rng.random() < _NEW_LAYOUT_SHARE:
            n_words = min(layout.n_words * rng.lognormvariate(-0.1, 0.5), _MAX_NEW_WORDS)
            layout = augmented(layout, round(n_words), rng)
            if rng.random() < _REFILLED_SHARE:
                layout = refilled(layout, self._layout(rng.randrange(len(self._examples))), rng)
        layout = restyled(layout, rng)
        is_header = self._examples[index].is_header[layout.sources]
        return _example(layout, degraded(layout.drawn(), rng), is_header, rng)


def degraded_primitives(primitives: Primitives, scale: Floats, rng: Random) -> Primitives:
    """Degrade a page, whose words are in no cells, and stretch it across and down."""
    em_px = primitives.text_px / _TEXT_EM
    drawing = degraded(_drawing(primitives, np.arange(len(primitives.words))), rng)
    found = _primitives(drawing, scale * np.float32(em_px), 0, primitives.text_px)
    texts = found.texts if primitives.texts else ()
    return replace(found, text_px=found.text_px * rng.uniform(0.88, 1.14), texts=texts)


def layout_of(example: GridExample) -> Layout:
    """Take a real example apart. Words outside its grid are left out."""
    primitives, em_px = example.primitives, example.primitives.text_px / _TEXT_EM
    x, y = ((primitives.words[:, :2] + primitives.words[:, 2:]) / 2).T
    xs, ys = example.xs, example.ys
    holders = example.owners[np.searchsorted(ys[1:-1], y), np.searchsorted(xs[1:-1], x)]
    order = np.lexsort((y, holders))
    lines = np.cumsum(np.abs(np.diff(y[order], prepend=0)) > _SAME_LINE_EM * em_px)
    order = order[np.lexsort((x[order], lines, holders[order]))]
    order = order[((x > xs[0]) & (x < xs[-1]) & (y > ys[0]) & (y < ys[-1]))[order]]
    drawing = _drawing(primitives, holders).with_words(order)
    layout = Layout.of(example.owners, xs / np.float32(em_px), ys / np.float32(em_px), drawing)
    return replace(layout, roles=example.roles or layout.roles)


def _example(layout: Layout, drawing: Drawing, is_header: Mask, rng: Random) -> GridExample:
    text_px = USUAL_TEXT_PX * rng.triangular(0.65, 1.45, 1)
    scale = np.array([rng.triangular(0.85, 1.2, 1), 1], np.float32) * np.float32(text_px / _TEXT_EM)
    # The height of the text is only an estimate.
    primitives = _primitives(drawing, scale, _MARGIN_PX, text_px * rng.uniform(0.85, 1.15))
    xs, ys = (lines * size + _MARGIN_PX for lines, size in zip(layout.lines, scale, strict=True))
    return GridExample(primitives, ys, xs, layout.owners, is_header, tuple(layout.roles))


def _drawing(primitives: Primitives, holders: Indices) -> Drawing:
    em_px = np.float32(primitives.text_px / _TEXT_EM)
    rules = np.vstack(
        [
            primitives.horizontal[:, [START, AT, END, AT, WEIGHT, KIND]],
            primitives.vertical[:, [AT, START, AT, END, WEIGHT, KIND]],
        ]
    )
    rules[:, :4] /= em_px
    return Drawing(
        primitives.texts or [""] * len(holders), primitives.words / em_px, holders, rules
    )


def _primitives(drawing: Drawing, scale: Floats, margin_px: float, text_px: float) -> Primitives:
    x0, y0, x1, y1 = (drawing.rules[:, :4] * np.tile(scale, 2) + margin_px).T
    weight, kind = drawing.rules[:, 4:].T
    return Primitives(
        drawing.boxes * np.tile(scale, 2) + margin_px,
        np.stack([y0, x0, x1, weight, kind], 1)[y0 == y1],
        np.stack([x0, y0, y1, weight, kind], 1)[y0 != y1],
        text_px,
        tuple(drawing.texts),
    )
