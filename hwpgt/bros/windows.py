"""A table that is too long for the network, as shorter tables that each have its headers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwpgt.bros.boxes import Boxes, line_numbers
from hwpgt.bros.tokens import Indices
from hwpgt.parsers.neural.rules import TooIntricateError

# Shares of a window's tokens. The rest goes to the words that it answers for.
_HEAD_SHARE = 0.2
_OVERLAP_SHARE = 0.14
_STUB_SHARE = 0.02
_JOINT_EM = 0.8
# At those shares, this leaves room for three lines of headers and two lines of overlap.
_MIN_LINES = 16
_MAX_WIDENED_TOKENS = 1024
# Past this, not even two lines of headers would stay in view.
_MAX_LINE_WORDS = 100


@dataclass(frozen=True, slots=True)
class Window:
    words: Indices
    """Ascending, so the words keep their order."""
    boxes_em: Boxes
    is_own: NDArray[np.bool_]
    """Whether this window answers for the word. Exactly one does."""


def widened(max_tokens: int, boxes_em: Boxes) -> int:
    """A window for a table of many columns, if each word is a token and there are no positions."""
    widest = int(np.bincount(line_numbers(boxes_em)).max())
    if widest > _MAX_LINE_WORDS and len(boxes_em) > _MAX_WIDENED_TOKENS:
        raise TooIntricateError(f"it is long, and has over {_MAX_LINE_WORDS} words in one line")
    return max(max_tokens, min(_MIN_LINES * widest, _MAX_WIDENED_TOKENS))


def windows_of(boxes_em: Boxes, n_tokens: Indices, max_tokens: int) -> list[Window]:
    """Each has a band of lines with some more on both sides, under the table's first lines.

    A row header that spans many rows stands in the middle of them, so the nearest words of the
    first column come along too.
    """
    if n_tokens.sum() <= max_tokens:
        return [Window(np.arange(len(boxes_em)), boxes_em, np.ones(len(boxes_em), bool))]
    lines = line_numbers(boxes_em)
    order = np.lexsort((boxes_em[:, 0], lines))
    run = _Run(np.concatenate([[0], np.cumsum(n_tokens[order])]), lines[order])
    head = run.reach(0, _HEAD_SHARE * max_tokens)
    stubs = np.flatnonzero(boxes_em[order, 0] < boxes_em[boxes_em[:, 0].argmin(), 2])
    windows, start = [], 0
    while start < len(order):
        top = max(run.reach(start, -_OVERLAP_SHARE * max_tokens), head)
        above = stubs[(stubs >= head) & (stubs < top)][::-1]
        above = above[np.cumsum(n_tokens[order[above]]) <= _STUB_SHARE * max_tokens]
        room = (1 - _STUB_SHARE) * max_tokens - run.totals[head] - n_tokens[order[above]].sum()
        bottom = run.reach(top, room)
        below = stubs[stubs >= bottom]
        below = below[np.cumsum(n_tokens[order[below]]) <= _STUB_SHARE * max_tokens]
        is_last = bottom == len(order)
        stop = (
            bottom if is_last else max(run.reach(bottom, -_OVERLAP_SHARE * max_tokens), start + 1)
        )
        body = order[np.concatenate([above, np.arange(top, bottom), below])]
        windows.append(_joined(boxes_em, order[:head], body, order[start:stop], top > head))
        start = stop
    return windows


@dataclass(frozen=True, slots=True)
class _Run:
    """Words line by line."""

    totals: Indices
    """The tokens before each word, and at the end those of all."""
    lines: Indices

    def reach(self, place: int, n_tokens: float) -> int:
        """The furthest place within so many tokens, between two lines unless they are too long."""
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
        gap = boxes_em[body, 1].min() - boxes_em[head, 3].max() - _JOINT_EM
        boxes[np.isin(words, body), 1::2] -= max(gap, 0)
    return Window(words, boxes, np.isin(words, own))
