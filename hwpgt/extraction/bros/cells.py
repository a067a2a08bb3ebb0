"""A grid as the network's input: each cell with text is one of BROS's text blocks.

1. `Cells` is the whole grid as arrays, blank cells and all.
2. `blocks_of` describes each cell with text: its wording, its look, and the cells around it.

Weights depend on the number and the order of the measures here, so those must not change.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hwpgt.extraction.looks import MeasuredLook
from hwpgt.extraction.straightening import straightened
from hwpgt.extraction.words import Boxes, Indices, boxes_of, em_of, group_boxes
from hwpgt.korean import wording
from hwpgt.pdf.colors import PAPER, contrast
from hwpgt.table import Table

if TYPE_CHECKING:
    from torch import Tensor

# A space is wider than this, and letters differ by less in their margins.
MIN_INDENT_EM = 0.33
# What a long text is shows at its ends.
_WORDING_ENDS_LETTERS, _TOKEN_ENDS_LETTERS = (60, 20), (12, 4)
_STRONG_FILL_LEVEL = 60

# The cells around a block are described by these first few, and the block itself by all.
_SHARED_TESTS = (
    wording.looks_like_number,
    wording.is_short,
    wording.is_corner_word,
    wording.is_column_name,
    wording.is_field_name,
    wording.is_field_text,
    wording.is_serial,
    wording.has_bullet,
    wording.is_class_word,
    wording.is_total,
    wording.is_requirement_field,
    wording.is_item_word,
    wording.is_term,
    wording.is_date,
)
_OWN_TESTS = (
    wording.is_grand_total,
    wording.is_period,
    wording.is_period_name,
    wording.is_no_value,
    wording.is_note,
    wording.is_unit,
    wording.is_statement,
    wording.is_addressee,
    wording.is_datum,
    wording.is_rank,
    wording.is_old_text,
    wording.is_heading,
    wording.is_document_name,
    wording.is_form_imprint,
    wording.is_entry,
    wording.is_arrow,
    wording.is_contact,
    wording.is_range,
    wording.is_price,
    wording.is_unit_word,
    wording.is_within_a_year,
    wording.cites_a_source,
)
_N_SHARED_WORDING = 1 + len(_SHARED_TESTS)
_N_WORDING = _N_SHARED_WORDING + len(_OWN_TESTS) + 4
_N_SHARED = _N_SHARED_WORDING + 6
_N_LOOK_MEASURES = 30
N_CELL_MEASURES = _N_WORDING + _N_LOOK_MEASURES + 4 * (_N_SHARED + 4) + 5 * _N_SHARED

Floats = NDArray[np.float32]

FILL, DARKNESS, BOLD, SIZE = range(4)
RULED = slice(4, 8)
"""These are the columns of `Cells.styles`. A fill has a number, which is 0 for the paper."""


# 1. The grid


class Cells(NamedTuple):
    """A straight grid with its words. Lengths are in ems."""

    owners: Indices
    """It has the cell in each slot."""
    xs_em: Floats
    ys_em: Floats
    """These are the grid's lines, the outer ones included."""
    texts: Sequence[str]
    styles: Floats
    words_em: Boxes
    holders: Indices
    """It has each word's cell. It ascends, and a cell's words are in their reading order."""

    @classmethod
    def of(cls, table: Table, looks: Sequence[MeasuredLook]) -> Cells:
        """Some cell must have text. Roles and header flags are not read: they are the answer."""
        straight, words = straightened(table, looks)
        boxes = boxes_of(words)
        em = np.float32(em_of(boxes))
        xs, ys = np.zeros(table.n_cols + 1, np.float32), np.zeros(table.n_rows + 1, np.float32)
        for cell in straight.cells:
            if cell.box:
                xs[cell.cols.stop], ys[cell.rows.stop] = cell.box[2:]
        return cls(
            table.owners(),
            np.maximum.accumulate(xs / em, dtype=np.float32),
            np.maximum.accumulate(ys / em, dtype=np.float32),
            [cell.text for cell in table.cells],
            styles_of(looks),
            boxes / em,
            np.array([word.cell for word in words]),
        )

    def extents(self) -> tuple[Indices, Indices]:
        """Give each cell's first (column, row), and those after its last."""
        flat, slots = self.owners.ravel(), np.arange(self.owners.size)
        corners = np.empty((2, len(self.texts)), np.int64)
        corners[0, flat[::-1]], corners[1, flat] = slots[::-1], slots
        first, last = np.stack(np.divmod(corners, self.owners.shape[1])[::-1], -1)
        return first, last + 1


def styles_of(looks: Sequence[MeasuredLook]) -> Floats:
    fills = {fill: n for n, fill in enumerate(dict.fromkeys([PAPER, *(o.fill for o in looks)]))}
    darkness = {fill: min(contrast(fill, PAPER) / _STRONG_FILL_LEVEL, 2) for fill in fills}
    return np.array(
        [(fills[o.fill], darkness[o.fill], o.bold, o.size, *o.ruled) for o in looks], np.float32
    )


# 2. Blocks


class Places(NamedTuple):
    """The columns of `Blocks.places`. The first four are grid lines, and the next five in ems."""

    left: Tensor
    top: Tensor
    right: Tensor
    bottom: Tensor
    x0: Tensor
    y0: Tensor
    x1: Tensor
    y1: Tensor
    text_x: Tensor
    fill: Tensor
    bold: Tensor
    has_year: Tensor
    marker: Tensor
    spelling: Tensor
    is_alone: Tensor
    starts_a_fill: Tensor


class Blocks(NamedTuple):
    """The cells that have text, with a row of each array for each."""

    cells: Indices
    texts: list[str]
    boxes_em: Boxes
    measures: Floats
    places: Floats
    reaches_down: NDArray[np.bool_]
    """Whether it may name rows far below its first: it is tall, alone, or over an indent."""

    @property
    def rows(self) -> Indices:
        return self.places[:, Places._fields.index("top")].astype(np.int64)

    def taken(self, kept: Indices) -> Blocks:
        texts = [self.texts[index] for index in kept.tolist()]
        rows = self.boxes_em[kept], self.measures[kept], self.places[kept]
        return Blocks(self.cells[kept], texts, *rows, self.reaches_down[kept])


def blocks_of(cells: Cells, hides_wording: bool = False) -> Blocks:
    """Describe the cells that have words. Pre-training hides the wording that it must guess."""
    owners, styles, (first, end) = cells.owners, cells.styles, cells.extents()
    written, starts, holders = np.unique(cells.holders, return_index=True, return_inverse=True)
    xs, ys = cells.xs_em, cells.ys_em
    boxes = np.stack([xs[first[:, 0]], ys[first[:, 1]], xs[end[:, 0]], ys[end[:, 1]]], 1)
    texts = [cells.texts[cell] for cell in written.tolist()]
    worded = np.zeros((len(boxes), _N_WORDING + 2), np.float32)
    if not hides_wording:
        worded[written] = [_wording(_ends(text, _WORDING_ENDS_LETTERS)) for text in texts]
    is_written = np.bincount(written, minlength=len(boxes)) > 0
    is_shaded, spans = styles[:, FILL] > 0, end - first
    spellings = worded[:, -1].astype(np.int64) * owners.shape[1] + first[:, 0]
    _, alike, n_alike = np.unique(spellings, return_inverse=True, return_counts=True)
    # A column whose texts recur does not tell its rows apart.
    recurs = is_written & (n_alike[alike] > 1)
    shared = np.column_stack(
        [worded[:, :_N_SHARED_WORDING], recurs, is_written, is_shaded, styles[:, BOLD], spans > 1]
    ).astype(np.float32)

    first, end, spans = first[written], end[written], spans[written]
    box, style, ink = boxes[written], styles[written], group_boxes(cells.words_em, holders)
    is_new = np.diff(owners, axis=1, prepend=-1) != 0
    n_in_row, n_written = ((is_new & each).sum(1) for each in (True, is_written[owners]))
    before, after = ink[:, :2] - box[:, :2], box[:, 2:] - ink[:, 2:]
    indent = cells.words_em[starts, 0] - box[:, 0]
    lengths_em = [indent, after[:, 0], after - before, *(b[:, 2:] - b[:, :2] for b in (ink, box))]
    n_divided_above = (np.cumsum(n_written > 1) - (n_written > 1))[first[:, 1]]
    counts = [first, owners.shape[::-1] - end, n_divided_above, spans - 1]
    counts += [n_in_row[first[:, 1]] - 1, n_written[first[:, 1]] - 1]
    counts += [np.broadcast_to(owners.shape, first.shape) // 2]
    measures = np.column_stack(
        [
            worded[written, :_N_WORDING],
            recurs[written],
            is_shaded[written],
            style[:, DARKNESS],
            style[:, BOLD],
            2 * np.log(style[:, SIZE]),
            style[:, RULED] / 2,
            np.arcsinh(np.column_stack(lengths_em)) / 3,
            1 / (1 + np.column_stack(counts)),
            box[:, 0::2] / max(xs[-1], 1),
            *_beside(owners, shared, styles[:, FILL], first, end),
            *_averages(shared[owners], first, end),
        ]
    ).astype(np.float32)

    is_alone = n_written[first[:, 1]] == 1
    above = owners[np.maximum(first[:, 1] - 1, 0), first[:, 0]]
    starts_a_fill = is_shaded[written] & ~is_shaded[above]
    places = (first, end, box, ink[:, 0], style[:, FILL], style[:, BOLD], worded[written, -3:])
    text_xs = np.full(len(boxes), -np.inf)
    text_xs[written] = ink[:, 0]
    below = owners[np.minimum(end[:, 1], len(owners) - 1), first[:, 0]]
    is_over_an_indent = (first[:, 0] == 0) & (text_xs[below] > ink[:, 0] + MIN_INDENT_EM)
    return Blocks(
        written,
        [_ends("".join(text.split()), _TOKEN_ENDS_LETTERS) for text in texts],
        box,
        measures,
        np.column_stack([*places, is_alone, starts_a_fill]).astype(np.float32),
        (spans[:, 1] > 1) | is_alone | is_over_an_indent,
    )


def _ends(text: str, n_letters: tuple[int, int]) -> str:
    return text if len(text) <= sum(n_letters) else text[: n_letters[0]] + text[-n_letters[1] :]


@lru_cache(maxsize=1 << 16)
def _wording(text: str) -> Floats:
    """Measure a text's wording. The last three are places: its year, marker and spelling."""
    bare, marker = "".join(text.split()), wording.list_marker(text)
    measures = (
        math.log1p(len(bare)) / 3,
        *(test(bare) for test in (*_SHARED_TESTS, *_OWN_TESTS)),
        wording.has_blanks(text),
        bool(marker),
        sum(map(str.isdigit, bare)) / max(len(bare), 1),
        bool(wording.year_in(bare)),
        # A float32 holds 24 bits.
        *(crc32(each.encode(errors="replace")) >> 8 for each in (marker, bare)),
    )
    return np.array(measures, np.float32)


def _beside(
    owners: Indices, shared: Floats, fills: Floats, first: Indices, end: Indices
) -> list[NDArray[np.generic]]:
    """Describe the four cells that touch each one, blank or not, and how they line up with it."""
    (left, top), (right, bottom) = first.T + 1, end.T + 1
    framed = np.full((owners.shape[0] + 2, owners.shape[1] + 2), -1)
    framed[1:-1, 1:-1] = owners
    # Each side's first and last slot, and the two slots just past its ends.
    rows = [top, bottom - 1, top - 1, bottom]
    columns = [left, right - 1, left - 1, right]
    sides = [framed[rows, left - 1], framed[rows, right], framed[top - 1, columns]]
    near, last, before, after = np.stack([*sides, framed[bottom, columns]], -1)
    exists = near >= 0
    return [
        (shared[near] * exists[..., None]).reshape(len(near), -1),
        exists,
        exists & (fills[near] == fills[framed[top, left], None]),
        near != last,
        exists & ((near == before) | (last == after)),
    ]


def _averages(slots: Floats, first: Indices, end: Indices) -> list[NDArray[np.generic]]:
    """Average the slots on each of a cell's four sides, as far as the edge, and all the slots."""
    averages = [np.broadcast_to(slots.mean((0, 1)), (len(first), slots.shape[2]))]
    for axis, lines in enumerate((slots.transpose(1, 0, 2), slots)):
        totals = np.concatenate([np.zeros_like(lines[:1]), lines.cumsum(0)])
        start, stop, at = first[:, axis], end[:, axis], first[:, 1 - axis]
        averages += [
            totals[start, at] / np.maximum(start, 1)[:, None],
            (totals[-1, at] - totals[stop, at]) / np.maximum(len(lines) - stop, 1)[:, None],
        ]
    return averages
