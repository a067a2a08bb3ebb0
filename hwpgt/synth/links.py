"""Links each value of a synthetic table to the cells that name it, by the roles of its cells."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hwpgt.entities import LINK_KINDS
from hwpgt.synth.blocks import Form
from hwpgt.synth.layout import Layout, overlapping

ROW_BIT, COLUMN_BIT, KEY_BIT = (
    1 << LINK_KINDS.index(kind) for kind in ("row_header", "column_header", "key")
)
# A year that is written once, with its first period, holds for the periods that follow.
_DATED, _UNDATED = re.compile(r"’?\d+\.\d+(월|/4)"), re.compile(r"\d+(월|/4)")


def linked(layout: Layout) -> Layout:
    links = _column_links(layout) * np.uint8(COLUMN_BIT) | _row_links(layout)
    is_named = layout.has_role("value")[:, None] & (layout.forms != Form.BLANK)
    return replace(layout, links=links * is_named)


def _column_links(layout: Layout) -> NDArray[np.bool_]:
    (first, end), is_head = layout.extents, layout.has_role("column_header")
    is_under = overlapping(first[:, 0], end[:, 0]) & is_head & (end[:, 1] <= first[:, 1, None])
    if not layout.has_role("key").any():
        dated = None
        for head in np.flatnonzero(is_head):
            if _DATED.match(layout.blocks[head].typed):
                dated = head
            elif dated is not None and _UNDATED.fullmatch(layout.blocks[head].typed):
                is_under[:, dated] |= is_under[:, head]
        return np.asarray(is_under)
    # In a form, a heading reaches only as far down as its column does.
    links = np.zeros_like(is_under)
    for cell, (col, row) in enumerate(first.tolist()):
        above = layout.owners[row - 1, col]
        if row and (first[above, 0], end[above, 0]) == (col, end[cell, 0]):
            links[cell] = links[above] & (layout.roles[above] == "value")
            links[cell, above] = is_head[above]
    return links


def _row_links(layout: Layout) -> NDArray[np.uint8]:
    """Read the cells in order, keeping the row headers or keys that are still in force.

    One stays until the next that starts no further right, and is indented no more.
    """
    first, end = (corner.tolist() for corner in layout.extents)
    links = np.zeros((len(first), len(first)), np.uint8)
    levels: dict[int, tuple[int, int, bool]] = {}
    for cell, (role, block) in enumerate(zip(layout.roles, layout.blocks, strict=True)):
        (col, row), text = first[cell], block.typed
        is_full_width = end[cell][0] - col == len(layout.widths)
        if role == "value" and not is_full_width:
            for name in levels:
                links[cell, name] = KEY_BIT if layout.roles[name] == "key" else ROW_BIT
        elif role in ("row_header", "key") and text:
            indent = len(text) - len(text.lstrip())
            level = -1 if is_full_width and role == "key" else col, indent, text[indent] == "("
            # After a value, the row starts anew, as in a form or a list set in two parts.
            starts_anew = col and layout.roles[layout.owners[row, col - 1]] == "value"
            levels = {
                name: other
                for name, other in levels.items()
                if other < level and not (starts_anew and first[name][1] == row == end[name][1] - 1)
            }
            levels[cell] = level
    (starts, ends), is_stub = layout.extents, layout.has_role("row_header")
    is_beside = overlapping(starts[:, 1], ends[:, 1]) & is_stub & (ends[:, 0] <= starts[:, :1])
    is_tall = ends[:, 1] - starts[:, 1] > 1
    return np.asarray(links | (is_beside & is_tall[:, None]) * np.uint8(ROW_BIT))
