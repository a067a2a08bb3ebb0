"""Cutting a table that is too long for the network into windows, which each have its headers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwpgt.errors import TooIntricateError
from hwpgt.extraction.bros.cells import Blocks
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.words import (
    Boxes,
    Indices,
    line_numbers,
)

# Shares of a window's tokens. The rest goes to the words that it answers for.
_HEAD_SHARE = 0.2
_OVERLAP_SHARE = 0.14
_STUB_SHARE, _CELL_STUB_SHARE = 0.02, 0.08
# At those shares, this leaves room for three lines of headers and two lines of overlap.
_MIN_LINES = 16
_MAX_WIDENED_TOKENS = 1024
# Past this, not even two lines of headers would stay in view.
_MAX_LINE_WORDS = 100
_HEAD_TO_BODY_GAP_EM = 0.8


@dataclass(frozen=True, slots=True)
class Window:
    """A part of a table that is short enough for the network."""

    words: Indices
    """These indices ascend, so the words keep their order."""
    boxes_em: Boxes
    is_own: NDArray[np.bool_]
    """Whether this window answers for the word. Exactly one does."""


def window_tokens(config: Config, lines: Indices) -> int:
    """Return the size of a table's windows, given the line of each block."""
    return config.window_tokens if config.n_positions else widened(config.window_tokens, lines)


def widened(max_tokens: int, lines: Indices) -> int:
    """Raise a window's size to suit a table of many columns, given the line of each block."""
    widest = int(np.bincount(lines).max())
    if widest > _MAX_LINE_WORDS and len(lines) > _MAX_WIDENED_TOKENS:
        raise TooIntricateError(f"it is long, and has over {_MAX_LINE_WORDS} words in one line")
    return max(max_tokens, min(_MIN_LINES * widest, _MAX_WIDENED_TOKENS))


def windows_of(
    boxes_em: Boxes, n_tokens: Indices, max_tokens: int, cells: Blocks | None = None
) -> list[Window]:
    """Cut a table into overlapping bands of lines, and put the table's first lines above each.

    A row header that spans many rows stands in the middle of them, so the nearest words of the
    first column come along too. Of `cells`, the nearest come along that may name rows below them.
    """
    if n_tokens.sum() <= max_tokens:
        return [Window(np.arange(len(boxes_em)), boxes_em, np.ones(len(boxes_em), bool))]
    lines = cells.rows if cells else line_numbers(boxes_em)
    order = np.lexsort((boxes_em[:, 0], lines))
    counts = _TokenCounts(np.concatenate([[0], np.cumsum(n_tokens[order])]), lines[order])
    head = counts.reach(0, _HEAD_SHARE * max_tokens)
    is_leftmost = boxes_em[:, 0] < boxes_em[boxes_em[:, 0].argmin(), 2]
    stubs = np.flatnonzero((cells.reaches_down if cells else is_leftmost)[order])
    share_above, share_below = (_CELL_STUB_SHARE, 0) if cells else (_STUB_SHARE, _STUB_SHARE)
    windows, start = [], 0
    while start < len(order):
        top = max(counts.reach(start, -_OVERLAP_SHARE * max_tokens), head)
        above = stubs[(stubs >= head) & (stubs < top)][::-1]
        above = above[np.cumsum(n_tokens[order[above]]) <= share_above * max_tokens]
        room = (1 - share_below) * max_tokens - counts.totals[head] - n_tokens[order[above]].sum()
        bottom = counts.reach(top, room)
        below = stubs[stubs >= bottom]
        below = below[np.cumsum(n_tokens[order[below]]) <= share_below * max_tokens]
        is_last = bottom == len(order)
        stop = (
            bottom
            if is_last
            else max(counts.reach(bottom, -_OVERLAP_SHARE * max_tokens), start + 1)
        )
        body = order[np.concatenate([above, np.arange(top, bottom), below])]
        windows.append(_joined(boxes_em, order[:head], body, order[start:stop], top > head))
        start = stop
    return windows


@dataclass(frozen=True, slots=True)
class _TokenCounts:
    """The running count of tokens, with the words taken line by line."""

    totals: Indices
    """It has the number of tokens before each word, and last the number of all."""
    lines: Indices

    def reach(self, place: int, n_tokens: float) -> int:
        """Go so many tokens from `place`, and stop between two lines unless they are too long."""
        goal = self.totals[place] + n_tokens
        if n_tokens < 0:
            far = int(np.searchsorted(self.totals, goal))
            whole = int(np.searchsorted(self.lines, self.lines[far - 1], "right")) if far else 0
        else:
            far = int(np.searchsorted(self.totals, goal, "right")) - 1
            is_end = far == len(self.lines)
            whole = far if is_end else int(np.searchsorted(self.lines, self.lines[far]))
        return whole if abs(whole - far) < abs(far - place) / 2 else far


def _joined(boxes_em: Boxes, head: Indices, body: Indices, own: Indices, has_gap: bool) -> Window:
    """With the body moved up to the head, the window looks like any other table."""
    words = np.sort(np.concatenate([head, body]))
    boxes = boxes_em[words]
    if has_gap and len(head):
        gap = boxes_em[body, 1].min() - boxes_em[head, 3].max() - _HEAD_TO_BODY_GAP_EM
        boxes[np.isin(words, body), 1::2] -= max(gap, 0)
    return Window(words, boxes, np.isin(words, own))
