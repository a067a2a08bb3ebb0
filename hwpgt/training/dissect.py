"""A real table taken apart into its grid, the look of each side, and what each cell holds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.features import Floats
from hwpgt.parsers.neural.lattice import SAME_LINE, Lines
from hwpgt.parsers.neural.marks import Marks
from hwpgt.parsers.neural.rules import AT, END, KIND, START, WEIGHT, Kind, Rules
from hwpgt.parsers.neural.straighten import USUAL_TEXT_PX
from hwpgt.training.examples import GridExample

TEXT_PX = USUAL_TEXT_PX
"""Every dissected table is scaled to this text height, so that they can swap contents."""
_WORD = -1
"""In place of a rule's kind."""
NOT_DRAWN = -1
_CENTRED_PX = 5


@dataclass(frozen=True, slots=True)
class Content:
    """The words of a cell, and any rules inside it: underlines, or a nested table."""

    items: Floats
    """Rows of x0, y0, x1, y1, weight and kind, from the content's own corner."""
    size: tuple[float, float]
    anchor: tuple[float, float] = (0.5, 0.5)
    """Across and down: 0 keeps to the start of the cell, 0.5 to its middle and 1 to its end."""
    inset: tuple[float, float] = (0, 0)
    """How far it lies from where its anchor alone would put it."""


EMPTY = Content(np.zeros((0, 6), np.float32), (0, 0))


@dataclass(frozen=True, slots=True)
class Dissected:
    owners: NDArray[np.intp]
    heights: Floats
    widths: Floats
    across: Floats
    """Lines × columns × kinds of rule: the weight of each on that side, or NOT_DRAWN."""
    down: Floats
    """Lines × rows × kinds."""
    contents: list[Content]
    is_header: NDArray[np.bool_]

    def flipped(self) -> Dissected:
        """Rows and columns change places, and the contents stay as they are."""
        return replace(
            self,
            owners=self.owners.T,
            heights=self.widths,
            widths=self.heights,
            across=self.down,
            down=self.across,
        )


def spans(owners: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each cell's first column and row, and the ends of both."""
    flat, n_cols = owners.ravel(), owners.shape[1]
    first, last = np.zeros((2, flat.max() + 1), np.intp)
    last[flat], first[flat[::-1]] = np.arange(len(flat)), np.arange(len(flat))[::-1]
    return np.stack([first % n_cols, first // n_cols, last % n_cols + 1, last // n_cols + 1], 1)


def marks_to_items(marks: Marks) -> Floats:
    return np.vstack(
        [
            np.pad(marks.words, ((0, 0), (0, 2)), constant_values=_WORD),
            marks.horizontal[:, [START, AT, END, AT, WEIGHT, KIND]],
            marks.vertical[:, [AT, START, AT, END, WEIGHT, KIND]],
        ]
    )


def items_to_marks(items: Floats) -> Marks:
    x0, y0, x1, y1, weight, kind = items.T
    is_word, is_level = kind == _WORD, y0 == y1
    return Marks(
        items[is_word, :4],
        np.stack([y0, x0, x1, weight, kind], 1)[~is_word & is_level],
        np.stack([x0, y0, y1, weight, kind], 1)[~is_word & ~is_level],
        TEXT_PX,
    )


def dissect(example: GridExample) -> Dissected:
    scale = np.float32(TEXT_PX / example.marks.text_px)
    xs, ys, owners = example.xs * scale, example.ys * scale, example.owners
    rule_scale = np.array([scale, scale, scale, scale, 1], np.float32)
    across, inner_across = _sides(example.marks.horizontal * rule_scale, ys, xs)
    down, inner_down = _sides(example.marks.vertical * rule_scale, xs, ys)
    items = marks_to_items(Marks(example.marks.words * scale, inner_across, inner_down, TEXT_PX))
    x, y = ((items[:, :2] + items[:, 2:4]) / 2).T
    is_inside = (x > xs[0]) & (x < xs[-1]) & (y > ys[0]) & (y < ys[-1])
    cells = owners[np.searchsorted(ys[1:-1], y), np.searchsorted(xs[1:-1], x)]
    extents = spans(owners)
    boxes = np.stack([lines[extents[:, at]] for at, lines in enumerate([xs, ys] * 2)], 1)
    held = [items[is_inside & (cells == cell)] for cell in range(len(boxes))]
    contents = _contents(held, boxes, extents)
    return Dissected(owners, np.diff(ys), np.diff(xs), across, down, contents, example.is_header)


def _sides(rules: Rules, lines: Lines, crossing: Lines) -> tuple[Floats, Rules]:
    """The sides along `lines`, and the rules that are on none of them."""
    distance = np.abs(rules[:, AT, None] - lines)
    is_on_line = distance.min(axis=1) <= 1.2 * SAME_LINE * TEXT_PX
    sides = np.full((len(lines), len(crossing) - 1, len(Kind)), NOT_DRAWN, np.float32)
    middles = (crossing[:-1] + crossing[1:]) / 2
    for line, rule in zip(distance.argmin(axis=1)[is_on_line], rules[is_on_line], strict=True):
        sides[line, (middles > rule[START]) & (middles < rule[END]), int(rule[KIND])] = rule[WEIGHT]
    return sides, rules[~is_on_line]


def _contents(held: list[Floats], boxes: Floats, extents: NDArray[np.intp]) -> list[Content]:
    filled = [cell for cell, items in enumerate(held) if len(items)]
    contents = [EMPTY] * len(held)
    if not filled:
        return contents
    starts = np.array([held[cell][:, :2].min(axis=0) for cell in filled])
    ends = np.array([held[cell][:, 2:4].max(axis=0) for cell in filled])
    before, after = starts - boxes[filled, :2], boxes[filled, 2:] - ends
    anchors = np.stack(
        [_anchors(before[:, axis], after[:, axis], extents[filled, axis::2]) for axis in (0, 1)], 1
    )
    insets = before - anchors * (before + after)
    for at, cell in enumerate(filled):
        items = held[cell] - np.array([*starts[at], *starts[at], 0, 0], np.float32)
        size, anchor, inset = (tuple(one[at].tolist()) for one in (ends - starts, anchors, insets))
        contents[cell] = Content(items, size, anchor, inset)
    return contents


def _anchors(before: Floats, after: Floats, tracks: NDArray[np.intp]) -> Floats:
    """A text that fills its cell could be set any way, so it goes the way of its column."""
    options = np.array([0.5, 0, 1], np.float32)
    insets = before[:, None] - options * (before + after)[:, None]
    anchors = np.where(before < after, 0, 1).astype(np.float32)
    anchors[np.abs(before - after) < _CENTRED_PX + 0.15 * (before + after)] = 0.5
    for track in np.unique(tracks, axis=0):
        own = np.flatnonzero((tracks == track).all(axis=1))
        if len(own) > 2:
            off = np.abs(insets[own] - np.median(insets[own], axis=0))
            best = int(off.clip(max=2 * _CENTRED_PX).mean(axis=0).round().argmin())
            anchors[own[off[:, best] < _CENTRED_PX]] = options[best]
    return anchors
