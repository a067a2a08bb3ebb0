"""New examples from old ones, by redrawing their marks. No pixels are involved, so it is free."""

from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.marks import Boxes, Marks
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind, Rules
from hwpgt.training.examples import GridExample, PageExample
from hwpgt.training.ornaments import ornamented

_ORNAMENTED_SHARE = 0.16
_AT_EDGE_PX = 8
_USUAL_BREAK_PX = 20


def restyle_grid(example: GridExample, rng: Random) -> GridExample:
    if rng.random() < _ORNAMENTED_SHARE:
        example = ornamented(example, rng)
    marks, ys, xs = example.marks, example.ys, example.xs
    horizontal, vertical = marks.horizontal, marks.vertical
    if rng.random() < 0.2:
        vertical = vertical[~_is_at(vertical, xs[[0, -1]])]
    if _words_show(marks, xs, axis=0) and rng.random() < 0.15:
        vertical = vertical[~_is_at(vertical, _some(xs[1:-1], rng))]
    if _words_show(marks, ys, axis=1) and _is_terse(example) and rng.random() < 0.2:
        horizontal = horizontal[~_is_at(horizontal, _some(ys[2:-1], rng))]
    scale = _stretch(rng)
    marks = _roughened(replace(marks, horizontal=horizontal, vertical=vertical), scale, rng)
    return replace(example, marks=marks, xs=xs * scale[0], ys=ys * scale[1])


def restyle_page(example: PageExample, rng: Random) -> PageExample:
    marks = example.marks
    vertical = marks.vertical
    for x0, y0, x1, y1 in example.tables:
        middles = (vertical[:, START] + vertical[:, END]) / 2
        is_own = (middles > y0) & (middles < y1)
        is_own &= (vertical[:, AT] > x0 - _AT_EDGE_PX) & (vertical[:, AT] < x1 + _AT_EDGE_PX)
        if rng.random() < 0.2:
            is_inner_kept = rng.random() < 0.7
            is_dropped = is_own & (_is_at(vertical, np.array([x0, x1])) | (not is_inner_kept))
            vertical = vertical[~is_dropped]
    scale = _stretch(rng)
    boxes = (_scaled(boxes, scale) for boxes in (example.tables, example.layouts, example.ignored))
    return PageExample(_roughened(replace(marks, vertical=vertical), scale, rng), *boxes)


def _is_at(rules: Rules, lines: NDArray[np.float32]) -> NDArray[np.bool_]:
    return np.asarray((np.abs(rules[:, AT, None] - lines) < _AT_EDGE_PX).any(axis=1))


def _some(lines: NDArray[np.float32], rng: Random) -> NDArray[np.float32]:
    share = rng.choice([1, 1, 0.7, 0.4])
    return lines.compress([rng.random() < share for _ in lines])


def _words_show(marks: Marks, lines: NDArray[np.float32], axis: int) -> bool:
    """Whether each row, or column, has words that would show it without its rules."""
    middles = (marks.words[:, axis] + marks.words[:, axis + 2]) / 2
    return len(np.unique(np.searchsorted(lines[1:-1], middles))) == len(lines) - 1


def _is_terse(example: GridExample) -> bool:
    """Authors leave out the rules between rows of one line, but seldom between paragraphs."""
    return bool(np.percentile(np.diff(example.ys), 70) < 2.8 * example.marks.text_px)


def _stretch(rng: Random) -> NDArray[np.float32]:
    return np.array([rng.uniform(0.85, 1.2), rng.uniform(0.88, 1.14)], np.float32)


def _scaled(boxes: Boxes, scale: NDArray[np.float32]) -> Boxes:
    return boxes * np.tile(scale, 2)


def _roughened(marks: Marks, scale: NDArray[np.float32], rng: Random) -> Marks:
    noise = np.random.default_rng(rng.getrandbits(32))
    words = marks.words
    if rng.random() < 0.3:
        words = words[noise.random(len(words)) > rng.uniform(0, 0.04)]
    vertical = marks.vertical
    if len(words) and rng.random() < 0.15:
        # Now and then the stroke of a tall letter passes for a rule.
        x0, y0, x1, y1 = words[noise.integers(len(words), size=rng.randint(1, 3))].T
        strokes = [noise.uniform(x0, x1), y0 - 4, y1 + 4, np.full_like(x0, 2.5), np.zeros_like(x0)]
        vertical = np.vstack([vertical, np.stack(strokes, 1, dtype=np.float32)])
    is_unshaded, is_worn = rng.random() < 0.15, rng.random() < 0.15
    if rng.random() < 0.5:
        words = words + noise.uniform(-0.8, 0.8, words.shape).astype(np.float32)
        words[:, 2:] = np.maximum(words[:, 2:], words[:, :2] + 1)

    def redrawn(rules: Rules, along: float, across: float) -> Rules:
        is_shade = rules[:, KIND] == Kind.SHADE
        if is_unshaded:
            # Only the edges that are ruled too: any other may be all that shows a line.
            rules = rules[~(is_shade & _is_at(rules, rules[~is_shade, AT]))]
        rules = rules * np.array([across, along, along, rng.uniform(0.5, 1.7), 1], np.float32)
        if rng.random() < 0.15:
            is_dotted = (rules[:, KIND] == Kind.SOLID) & (noise.random(len(rules)) < rng.random())
            rules[is_dotted, KIND], rules[is_dotted, WEIGHT] = Kind.DOTTED, 0
        return _broken(rules, noise) if is_worn else rules

    return Marks(
        _scaled(words, scale),
        redrawn(marks.horizontal, scale[0], scale[1]),
        redrawn(vertical, scale[1], scale[0]),
        marks.text_px * rng.uniform(0.88, 1.14),
    )


def _broken(rules: Rules, noise: np.random.Generator) -> Rules:
    """A scan loses stretches of a faint rule, and the tips of any."""
    is_hit = noise.random(len(rules)) < noise.uniform(0.05, 0.5)
    before, after = rules[is_hit], rules[is_hit]
    lengths = before[:, END] - before[:, START]
    gaps = np.minimum(noise.exponential(_USUAL_BREAK_PX, len(lengths)), 0.3 * lengths)
    before[:, END] = before[:, START] + noise.uniform(-0.2, 1.2, len(gaps)).clip(0, 1) * (
        lengths - gaps
    )
    after[:, START] = before[:, END] + gaps
    pieces = np.vstack([before, after])
    return np.vstack([rules[~is_hit], pieces[pieces[:, END] - pieces[:, START] > _AT_EDGE_PX]])
