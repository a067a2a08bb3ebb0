"""The bars of a schedule, which lie in the cells of their task's row and part none.

Authors draw a bar by cutting the row's blank cells into strips, and then filling one strip or
giving it a heavy border. Another author lays a shape over whole cells, and the page is the same.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.pdf.colors import Rgb
from hwpgt.truth.grid import DrawnLines, ShownCell
from hwpgt.truth.letters import fill_rgb

MIN_BAR_PT = 1.4
MIN_PERIODS = 3

Mask = NDArray[np.bool_]


class _Slots(NamedTuple):
    """Masks of the author's slots, and of the level lines above them."""

    has_content: Mask
    opens_content: Mask
    is_filled: Mask
    is_heavy: Mask

    def has_bar(self, top: int, bottom: int, periods: slice) -> bool:
        fills = self.is_filled[top:bottom, periods]
        return bool(self.is_heavy[top + 1 : bottom, periods].any() or (fills != fills[0]).any())


def _slots(cells: Sequence[ShownCell], drawn_lines: DrawnLines, background: Rgb) -> _Slots:
    slots = _Slots(*np.zeros((4, *drawn_lines.across.shown.shape), np.bool_))
    spans = zip(cells, drawn_lines.rows.spans, drawn_lines.cols.spans, strict=True)
    for cell, (top, bottom), (left, right) in spans:
        look, cols = cell.border_fill, slice(left, right)
        if not cell.is_blank:
            slots.has_content[top:bottom, cols] = slots.opens_content[top, cols] = True
            continue
        if look.fill and fill_rgb(look.fill, background) != background:
            slots.is_filled[top:bottom, cols] = True
            slots.is_heavy[top, cols] |= top == bottom and cell.box_pt.height >= MIN_BAR_PT
        for line, border in ((top, look.top), (bottom, look.bottom)):
            if border and border.width_pt >= MIN_BAR_PT:
                slots.is_heavy[line, cols] = True
    return slots


def hide_bars(cells: Sequence[ShownCell], drawn_lines: DrawnLines, background: Rgb) -> None:
    """Take the edges of bars out of those that show."""
    across, down = drawn_lines.across.shown, drawn_lines.down.shown
    has_content, opens_content, is_filled, is_heavy = slots = _slots(cells, drawn_lines, background)
    if not (is_filled.any() or is_heavy[1:-1].any()):
        return
    is_rule = drawn_lines.across.ruled & ~is_heavy
    for left in range(1, len(down) - MIN_PERIODS):
        for top, bottom in pairwise(np.flatnonzero(across[:, left - 1]).tolist()):
            rows, inner = slice(top, bottom), slice(top + 1, bottom)
            # A milestone may stand across the rows of several tasks.
            if (
                bottom - top < 2
                or not has_content[rows, left - 1].any()
                or across[inner, :left].any()
            ):
                continue
            right = left + int(np.append(has_content[rows, left:].any(axis=0), True).argmax())
            periods, walls = slice(left, right), down[left + 1 : right, rows]
            # A bar may cover the rules that it crosses, but its own ends rise no higher than it.
            is_wall = walls[:, 0] & walls[:, -1]
            if (
                np.count_nonzero(is_wall) + 1 < MIN_PERIODS
                or not slots.has_bar(top, bottom, periods)
                # A rule right across makes two rows, such as the plan and its outcome.
                or is_rule[inner, periods].all(axis=1).any()
            ):
                continue
            across[inner, periods], walls[:] = False, is_wall[:, None]
            # Tasks that share a ruled box are told apart by their bars.
            _, *starts = (top + np.flatnonzero(opens_content[rows, left - 1])).tolist() or [top]
            if all(slots.has_bar(*task, periods) for task in pairwise([top, *starts, bottom])):
                across[starts, left - 1 : right] = True
