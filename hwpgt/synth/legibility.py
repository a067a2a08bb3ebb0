"""Keeps a layout's cells to those that its picture shows, as the canonical grid has them.

The truth reads rows and columns from a page's words, which is too slow for training and needs a
PDF. This goes the other way. It knows the plain cases in which words alone show a side, and draws
a rule on every other side that has none. `python -m benchmarks.synthetic` compares the two.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np

from hwpgt.synth.blocks import Floats, Form
from hwpgt.synth.layout import ABSENT, SOLID, Indices, Layout, Mask
from hwpgt.table import ASIDE_ROLES

# A block this tall has several lines.
_TALL_EM = 1.6
# Lines of words are rows if they are this far apart, and there are so many.
_LOOSE_PITCH_EM, _MIN_ROWS = 1.75, 3
# Columns need gaps this wide. Two amounts need only the second.
_GUTTER_EM, _AMOUNTS_GUTTER_EM = 1.0, 0.45
_MIN_CLEAR_SHARE = 0.85
_THIN_WEIGHT = 1.0


def legible(layout: Layout) -> Layout:
    """Draw the rules that the words cannot do without, and join the blanks that nothing parts."""
    owners = layout.owners
    open_down = _open(layout.down, owners.T)
    if open_down.any():
        layout = replace(layout, down=_ruled(layout.down, open_down & ~_shown_down(layout).T))
    if not (open_across := _open(layout.across, owners)).any():
        return layout
    layout = _with_blanks_joined(layout, open_across)
    open_across = _open(layout.across, layout.owners)
    hidden = open_across & ~_shown_across(layout, open_across)
    layout = replace(layout, across=_ruled(layout.across, hidden))
    return _with_blanks_joined(layout, open_across & ~hidden) if hidden.any() else layout


def _open(sides: Floats, owners: Indices) -> Mask:
    """Mark the inner sides that part two cells, and of which nothing is drawn or known."""
    return np.asarray((owners[1:] != owners[:-1]) & (sides[1:-1].max(axis=2) == ABSENT))


def _ruled(sides: Floats, where: Mask) -> Floats:
    ruled = sides.copy()
    ruled[1:-1, :, SOLID][where] = _THIN_WEIGHT
    return ruled


def _values(layout: Layout) -> tuple[Mask, int]:
    """Mark the amounts, and give the column in which they begin, or 0."""
    is_number = (layout.forms == Form.AMOUNT) | (layout.forms == Form.RATE)
    is_value = is_number & layout.has_role("value", None)
    return is_value, min(layout.extents[0][is_value, 0].tolist(), default=0)


def _is_walled(layout: Layout) -> Mask:
    """Mark by row and line the upright sides that are drawn, or are the table's own."""
    is_walled = layout.down.max(axis=2).T != ABSENT
    is_walled[:, [0, -1]] = True
    return np.asarray(is_walled)


def _shown_down(layout: Layout) -> Mask:
    """Mark, by row and line, the upright sides that a gutter between the words shows."""
    (first, end), forms = layout.extents, layout.forms
    left, right = layout.owners[:, :-1], layout.owners[:, 1:]
    is_edge, is_written, is_amount = left != right, forms != Form.BLANK, forms == Form.AMOUNT
    starts = layout.corners[:, 0]
    gaps = starts[right] - (starts + layout.sizes[:, 0])[left]
    is_pair = is_edge & is_written[left] & is_written[right]
    is_clear = gaps >= np.where(is_amount[left] & is_amount[right], _AMOUNTS_GUTTER_EM, _GUTTER_EM)
    n_clear = (is_pair & is_clear).sum(axis=0)
    has_gutter = n_clear >= np.maximum(_MIN_CLEAR_SHARE * is_pair.sum(axis=0), _MIN_ROWS)

    # A label grows over blank places as far as the values, or as far as it stays centred.
    (is_value, value_col), is_head = _values(layout), layout.has_role("column_header")
    ends_stub, is_centred = end[:, 0] == value_col, layout.anchors[:, 0] == 0.5
    is_stub = ends_stub & (is_centred | ~_is_walled(layout)[first[:, 1], value_col])
    is_heading = is_head & (first[:, 0] >= value_col) & (value_col > 0) | (
        end[:, 0] - first[:, 0] == len(layout.widths)
    )
    is_corner = is_head & ends_stub & (first[:, 0] == 0)
    may_span = is_written & ~is_value & (is_stub | is_heading & is_centred)
    may_span |= is_corner | layout.has_role(*ASIDE_ROLES)
    has_gutter &= (is_edge | may_span[left]).all(axis=0)
    may_stand = is_written | ends_stub | ~is_head & (first[:, 0] >= value_col)
    return np.asarray(has_gutter & (is_clear | ~is_pair) & may_stand[left] & may_stand[right])


def _shown_across(layout: Layout, is_open: Mask) -> Mask:
    """Mark, by line and column, the level sides that the words' baselines show."""
    (first, end), owners, (is_value, value_col) = layout.extents, layout.owners, _values(layout)
    # Only a label in the middle of its rows shows that it is the label of them all.
    may_stand = (layout.forms != Form.BLANK) & ~is_value & (layout.anchors[:, 1] == 0.5)
    may_stand |= end[:, 1] - first[:, 1] == 1
    # Items one under another would read as one list.
    is_item = [
        block.form >= Form.LABEL and not "".join(block.texts[:1])[:1].isalnum()
        for block in layout.blocks
    ]
    may_stand = (may_stand & ~(is_item & (first[:, 0] > value_col)))[owners]
    is_whole = (may_stand[:-1] & may_stand[1:] | ~is_open).all(axis=1)
    # Where an upright rule ends, a level one must meet it.
    walls = _is_walled(layout)[:, 1:-1] & (owners[:, 1:] != owners[:, :-1])
    is_whole &= (walls[1:] == walls[:-1]).all(axis=1)
    is_open = is_open & is_whole[:, None]
    is_open &= _parts_rows(layout, is_open)[:, None]

    # Words are read beside the amounts only if they lie between the same two rules.
    tops, bottoms = _runs(is_open | (owners[:-1] == owners[1:]))
    is_beside = (tops == tops[:, [value_col]]) & (bottoms == bottoms[:, [value_col]])
    totals = np.cumsum(np.vstack([np.zeros_like(owners[:1]), is_value[owners]]), axis=0)
    n_in_run = np.take_along_axis(totals, bottoms, 0) - np.take_along_axis(totals, tops, 0)
    return np.asarray(is_open & (is_beside | (n_in_run >= 2))[1:])


def _parts_rows(layout: Layout, is_open: Mask) -> Mask:
    """Mark the inner lines that lie between rows of amounts, or between loose lines of words."""
    (first, end), is_tall = layout.extents, layout.sizes[:, 1] > _TALL_EM
    spans = end - first

    def count(cells: Mask) -> Indices:
        return np.bincount(first[cells & (spans[:, 1] == 1), 1], minlength=len(layout.owners))

    n_written, n_tall = count(layout.forms != Form.BLANK), count(is_tall)
    has_amounts = (count(_values(layout)[0]) > 0) & (n_written > 1)
    has_amounts &= count(is_tall & ((first[:, 0] > 0) | (layout.forms == Form.PROSE))) == 0
    is_terse = (n_tall == 0) & (n_written > 0)
    is_loose = is_terse & (n_written > 1) & (layout.heights > _LOOSE_PITCH_EM)
    is_loose &= count(spans[:, 0] > 1) == 0

    bands = np.append(0, np.cumsum(~is_open.any(axis=1)))
    is_row = (np.bincount(bands, has_amounts) >= 2)[bands] & (has_amounts | is_terse)
    is_loose &= (np.bincount(bands, is_loose) >= _MIN_ROWS)[bands]
    return np.asarray(is_row[:-1] & is_row[1:] | is_loose[:-1] & is_loose[1:] & is_open.all(axis=1))


def _runs(goes_on: Mask) -> tuple[Indices, Indices]:
    """Give each slot the first row of its run down the column, and the row after the last."""
    rows, edge = np.arange(len(goes_on) + 1)[:, None], np.zeros_like(goes_on[:1])
    tops = np.maximum.accumulate(np.where(np.vstack([edge, goes_on]), 0, rows))
    ends = np.where(np.vstack([goes_on, edge]), len(rows), rows + 1)
    return tops, np.minimum.accumulate(ends[::-1])[::-1]


def _with_blanks_joined(layout: Layout, is_open: Mask) -> Layout:
    """Make one cell of each unruled run down a column that has one label or none."""
    (first, end), is_blank = layout.extents, layout.forms == Form.BLANK
    upper, lower = layout.owners[:-1], layout.owners[1:]
    if not (is_open & (is_blank[upper] | is_blank[lower])).any():
        return layout
    walls, (is_value, value_col) = _is_walled(layout), _values(layout)
    is_walled = walls[first[:, 1], first[:, 0]] & walls[first[:, 1], end[:, 0]]
    is_stub = end[:, 0] <= value_col
    runs, joined = np.arange(len(first)), np.arange(len(first))
    is_joint = is_open & (first[upper, 0] == first[lower, 0]) & (end[upper, 0] == end[lower, 0])
    for above, below in zip(upper[is_joint].tolist(), lower[is_joint].tolist(), strict=True):
        runs[below] = runs[above]
    anchors, shifts = layout.anchors.copy(), layout.shifts.copy()
    for _, group in groupby(np.argsort(runs, kind="stable").tolist(), runs.tolist().__getitem__):
        if len(run := list(group)) < 2 or len(written := [c for c in run if not is_blank[c]]) > 1:
            continue
        keeper = (written or run)[0]
        if not is_value[keeper] and (is_walled[run].all() or (written and is_stub[keeper])):
            joined[run] = keeper
            anchors[keeper, 1] = 0
            shifts[keeper, 1] = layout.corners[keeper, 1] - layout.cell_boxes[run[0], 1]
    if (joined == np.arange(len(joined))).all():
        return layout
    return (
        replace(layout, anchors=anchors, shifts=shifts).with_owners(joined[layout.owners]).pruned()
    )
