"""Make synthetic tables for the structure networks.

With no pixels to render or preprocess, one takes a millisecond.

1. Sample text, as no more than the widths of its words.
2. Sample the cells: headers, stubs and values.
3. Give some amounts their rates, in rows or columns of their own.
4. Lay the table out as word boxes and rules.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Literal

# Text.
_DATE_DIGITS: tuple[tuple[float, ...], ...] = ((4,), (4,), (2,), (4.5, 1), (4.5, 2.5))
_DIGIT_EM = 0.55
_DIGIT_HEIGHT_EM = 0.74
_HANGUL_HEIGHT_EM = 0.92

# Rates. A table with more rows or columns than these gets none.
_MAX_ROWS, _MAX_COLUMNS = 20, 8
_RATE_ROWS_SHARE, _RATE_COLUMNS_SHARE = 0.24, 0.1
_BRACKETS_HEIGHT_EM = 0.95

# Layout.
_EM_PX = 27
_TEXT_PX = 22.5
# A narrower gap is closed when the words of an image are found.
_MIN_GAP_EM = 0.32

Align = Literal["left", "centre", "right", "spread"]


# 1. Text


@dataclass(frozen=True, slots=True)
class SyntheticLine:
    """A line of text, of which only the widths of the words are known."""

    words_em: list[float]
    height_em: float = _HANGUL_HEIGHT_EM
    indent_em: float = 0.0


def _label(rng: Random, max_words: int, spaced: bool = False) -> SyntheticLine:
    if spaced:
        return SyntheticLine([0.92] * rng.randint(2, 4))
    lengths = rng.choices([1, 2, 2, 2, 3, 3, 4, 5, 7], k=rng.randint(1, max_words))
    return SyntheticLine([length * rng.uniform(0.85, 1.02) for length in lengths])


def _paragraphs(rng: Random, count: int, width_em: float) -> list[SyntheticLine]:
    """Make paragraphs. Some are indented, and a blank line may come before the others."""
    indented, is_parted = rng.choice([0, 0.5]), rng.random() < 0.25
    lines = _paragraph(rng, width_em)
    for _ in range(count - 1):
        indent_em = rng.choice([0.5, 1, 1.5]) * (rng.random() < indented)
        lines += [SyntheticLine([])] * (is_parted and not indent_em)
        lines += [
            replace(line, indent_em=line.indent_em + indent_em)
            for line in _paragraph(rng, width_em - indent_em)
        ]
    return lines


def _paragraph(rng: Random, width_em: float) -> list[SyntheticLine]:
    """Make a bullet, full lines that hang under its text, and a short last line."""
    lines: list[SyntheticLine] = []
    for left in range(rng.choice([1, 1, 2, 2, 3, 4]), 0, -1):
        words = [] if lines else [0.6]
        goal_em = width_em if left > 1 else rng.uniform(3, width_em)
        while (room_em := goal_em - bool(lines) - sum(words) - 0.55 * len(words)) > 0.9:
            words.append(min(rng.randint(2, 5) * 0.96, room_em))
        lines.append(SyntheticLine(words, indent_em=1.1 * bool(lines)))
    return lines


def _number(n_digits: float, height_em: float = _DIGIT_HEIGHT_EM) -> SyntheticLine:
    return SyntheticLine([max(n_digits, 0.8) * _DIGIT_EM], height_em)


def _date(rng: Random) -> SyntheticLine:
    return SyntheticLine([n * _DIGIT_EM for n in rng.choice(_DATE_DIGITS)], _DIGIT_HEIGHT_EM)


# 2. Cells


@dataclass(frozen=True, slots=True)
class SyntheticCell:
    row: int
    col: int
    row_span: int
    col_span: int
    lines: list[SyntheticLine]
    align: Align = "centre"
    open_side: Literal["top", "left"] | None = None
    """This side is left unruled, so that the cell makes an L with its total."""
    is_rate: bool = False
    """Whether it holds a rate in brackets for the cell before it, or names such rates."""


@dataclass(frozen=True, slots=True)
class SyntheticTable:
    cells: list[SyntheticCell]
    head_rows: range
    n_stubs: int
    row_groups: list[int]
    col_groups: list[int]
    """These two list the rows, and the columns, that begin a group."""
    has_prose: bool
    rate_rows: frozenset[int] = frozenset()
    rate_cols: frozenset[int] = frozenset()


def _plain_table(rng: Random) -> SyntheticTable:
    has_prose = rng.random() < 0.27
    n_stubs = rng.choice([1, 1, 1, 1, 2, 2, 3])
    n_levels = rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 2, 3])
    n_values = rng.randint(1, 3) if has_prose else rng.randint(2, rng.choice([5, 8, 13]))
    n_body = rng.randint(1, rng.choice([2, 4, 8, 12] if has_prose else [4, 8, 8, 8, 16, 16, 34]))
    cols, n_cols = range(n_stubs, n_stubs + n_values), n_stubs + n_values

    cells = []
    for row in range(rng.choice([0] * 9 + [1, 1, 2]) if n_levels else 0):
        cells.append(
            SyntheticCell(
                row, 0, 1, n_cols, [_label(rng, 5 - 3 * row)], rng.choice(["right", "centre"])
            )
        )
    head = range(len(cells), len(cells) + n_levels)
    body = range(head.stop, head.stop + n_body)
    head_cells = _heads(rng, head, cols) if head else []
    if head:
        span = rng.choice([1, n_stubs, n_stubs]) if rng.random() < 0.6 else n_stubs
        for col in range(0, n_stubs, span):
            cells.append(SyntheticCell(head.start, col, n_levels, span, *_corner(rng)))
    align: Align = rng.choice(["centre", "left", "left", "spread"])
    is_outline = n_stubs > 1 and rng.random() < 0.45
    stub_cells = (_outline if is_outline else _stubs)(rng, body, range(n_stubs), align)
    cells += head_cells + stub_cells + _with_merges(rng, _values(rng, body, cols, has_prose))
    if n_stubs == 1 and n_body > 3 and rng.random() < 0.1:
        cells = _with_sections(rng, cells, body, n_cols)
    if rng.random() < 0.08:
        notes = [_label(rng, 7) for _ in range(rng.randint(1, 2))]
        cells.append(SyntheticCell(body.stop, 0, 1, n_cols, notes, "left"))
    rows_begun, cols_begun = {cell.row for cell in cells}, {cell.col for cell in cells}
    if not (rows_begun.issuperset(range(body.stop)) and cols_begun.issuperset(range(n_cols))):
        # Merging has left a line that parts no cells.
        return _plain_table(rng)
    row_groups = [cell.row for cell in stub_cells if cell.col == 0]
    if n_stubs == 1:
        row_groups = [row for row in body if rng.random() < 0.2]
    col_groups = [cell.col for cell in head_cells if cell.row == head.start]
    return SyntheticTable(
        cells, head, n_stubs, [*row_groups, body.stop], col_groups, has_prose=has_prose
    )


def _corner(rng: Random) -> tuple[list[SyntheticLine], Align]:
    if rng.random() < 0.12:
        # A diagonal, which the parser leaves out, with a label on either side.
        return [replace(_label(rng, 1), indent_em=rng.uniform(2, 6)), _label(rng, 1)], "left"
    return [] if rng.random() < 0.2 else [_label(rng, 1, spaced=rng.random() < 0.5)], "centre"


def _with_merges(rng: Random, values: list[SyntheticCell]) -> list[SyntheticCell]:
    """Merge some cells, as for a value or a remark that holds for several rows or columns."""
    slots = {(cell.row, cell.col): cell for cell in values}
    merged = []
    for first in rng.choices(values, k=rng.choice([0, 0, 0, 0, 1, 2, 6])):
        n_rows, n_cols = rng.choice([(2, 1), (rng.randint(2, 6), 1), (1, rng.randint(2, 5))])
        block = list(
            product(range(first.row, first.row + n_rows), range(first.col, first.col + n_cols))
        )
        if first.lines and all(slot in slots for slot in block):
            align = first.align if n_cols == 1 else "centre"
            merged.append(replace(first, row_span=n_rows, col_span=n_cols, align=align))
            for slot in block:
                del slots[slot]
    return [*slots.values(), *merged]


def _with_sections(
    rng: Random, cells: list[SyntheticCell], body: range, n_cols: int
) -> list[SyntheticCell]:
    """Turn some rows into one heading across the table."""
    spanned = {cell.row + at for cell in cells if cell.row_span > 1 for at in range(cell.row_span)}
    rows = [row for row in body[: -1 : rng.randint(3, 8)] if row not in spanned]
    align: Align = rng.choice(["left", "centre"])
    headings = [SyntheticCell(row, 0, 1, n_cols, [_label(rng, 4)], align) for row in rows]
    return [cell for cell in cells if cell.row not in rows] + headings


def _parts(rng: Random, whole: range, longest: int) -> list[range]:
    size = rng.randint(2, longest) if rng.random() < 0.5 else None
    parts, start = [], whole.start
    while start < whole.stop:
        length = size if size and rng.random() < 0.85 else rng.randint(1, longest)
        parts.append(range(start, min(start + length, whole.stop)))
        start += length
    return parts


def _heads(rng: Random, rows: range, cols: range) -> list[SyntheticCell]:
    are_dates, totals = rng.random() < 0.4, rng.choice([0, 0, 0.7])
    cells = []
    parts = _parts(rng, cols, 4) if len(rows) > 1 else [range(col, col + 1) for col in cols]
    for part in parts:
        lines = [
            _number(rng.choice([3, 4, 5, 6]), 0.85) if are_dates else _label(rng, min(len(part), 3))
        ]
        if rng.random() < 0.2:
            lines.append(_label(rng, 1))
        if len(part) > 1 and len(rows) > 1 and rng.random() < totals:
            cells += _head_with_total(rng, rows, part, lines)
            continue
        is_leaf = len(part) == 1 and rng.random() < 0.8
        cells.append(
            SyntheticCell(rows.start, part.start, len(rows) if is_leaf else 1, len(part), lines)
        )
        if not is_leaf and len(rows) > 1:
            cells += _heads(rng, rows[1:], part)
    return cells


def _head_with_total(
    rng: Random, rows: range, cols: range, lines: list[SyntheticLine]
) -> list[SyntheticCell]:
    """The first column is the total of the others, and has no heading of its own."""
    if rng.random() < 0.5:
        total = SyntheticCell(rows.start, cols.start, 1, len(cols), lines)
        blank = SyntheticCell(rows.start + 1, cols.start, len(rows) - 1, 1, [], open_side="top")
    else:
        total = SyntheticCell(rows.start, cols.start, len(rows), 1, [_label(rng, 1)])
        blank = SyntheticCell(rows.start, cols.start + 1, 1, len(cols) - 1, [], open_side="left")
    return [total, blank, *_heads(rng, rows[1:], cols[1:])]


def _outline(rng: Random, rows: range, cols: range, align: Align) -> list[SyntheticCell]:
    """A total spans the stub, and its parts are indented by a narrow blank column."""
    if len(cols) == 1:
        return _stubs(rng, rows, cols, align)
    is_merged = rng.random() < 0.6
    cells = []
    for part in _parts(rng, rows, rng.choice([4, 8, 20])):
        cells.append(SyntheticCell(part.start, cols.start, 1, len(cols), [_label(rng, 2)], align))
        if inner := part[1:]:
            starts, span = (inner[:1], len(inner)) if is_merged else (inner, 1)
            cells += [
                SyntheticCell(row, cols.start, span, 1, [], open_side="top") for row in starts
            ]
            cells += _outline(rng, inner, cols[1:], align)
    return cells


def _stubs(rng: Random, rows: range, cols: range, align: Align) -> list[SyntheticCell]:
    cells = []
    if len(cols) == 1:
        wrapped, indented = rng.choice([0, 0, 0.1, 0.3]), rng.choice([0, 0, 0.6])
        are_dates, n_words = rng.random() < 0.2, rng.choice([1, 2, 2, 4])
        for row in rows:
            first = _label(rng, n_words, spaced=align == "spread")
            if are_dates:
                first = _date(rng)
                align = "right" if len(first.words_em) > 1 else align
            elif align == "left" and rng.random() < indented:
                first = SyntheticLine([0.4] * rng.randint(0, 1) + first.words_em, indent_em=1)
            lines = [first, _label(rng, 1)] if rng.random() < wrapped else [first]
            cells.append(SyntheticCell(row, cols.start, 1, 1, lines, align))
        return cells
    is_merged, is_upright = rng.random() < 0.75, rng.random() < 0.15
    for part in _parts(rng, rows, 5):
        lines = [_label(rng, 1) for _ in range(rng.randint(1, min(len(part), 3)))]
        if is_upright and len(part) > 1:
            lines = [SyntheticLine([0.92])] * rng.randint(2, len(part))
        if len(part) == 1 and is_merged and rng.random() < 0.7:
            cells.append(
                SyntheticCell(part.start, cols.start, 1, len(cols), [_label(rng, 2)], align)
            )
            continue
        if is_merged:
            cells.append(SyntheticCell(part.start, cols.start, len(part), 1, lines))
        else:
            cells += [
                SyntheticCell(row, cols.start, 1, 1, lines[: row == part.start]) for row in part
            ]
        cells += _stubs(rng, part, cols[1:], align)
    return cells


def _values(rng: Random, rows: range, cols: range, has_prose: bool) -> list[SyntheticCell]:
    align: Align = rng.choice(["right", "right", "centre"])
    blank, dash = rng.choice([0, 0, 0, 0.05, 0.3]), rng.choice([0, 0, 0.05, 0.3])
    dash_align: Align = rng.choice([align, align, "centre"])
    negative, sign_em = rng.choice([0, 0.1, 0.1, 0.4]), rng.uniform(0.55, 0.9)
    stacked = rng.choice([0] * 12 + [0.3, 1])
    is_stacked = {row: rng.random() < stacked for row in rows}
    is_blank_row = {row: rng.random() < 0.03 for row in rows}
    cells = []
    for col in cols:
        n_digits, spread = rng.uniform(2, 8), rng.choice([0, 1, 2])
        wrap_em = rng.choice([0, *[rng.uniform(8, 40 / len(cols) + 2)] * 2]) if len(rows) < 7 else 0
        has_shares = rng.random() < 0.06
        is_text = rng.random() < (0.7 if has_prose else 0.08)
        longest = rng.choice([1, 2, 4, 4 + 6 // len(rows)]) if has_prose else 1
        for row in rows:
            own_align = align
            lines = [_number(n_digits - rng.randint(0, spread))]
            if is_text:
                lines = [_label(rng, 2 * longest) for _ in range(rng.randint(1, longest))]
                if longest > 1 and wrap_em:
                    lines = _paragraphs(rng, len(lines), wrap_em)
                own_align = "left" if longest > 1 else "centre"
            elif rng.random() < dash:
                lines, own_align = [_number(0.8, height_em=0.08)], dash_align
            elif is_stacked[row]:
                lines.append(_number(rng.uniform(4, 6), height_em=0.95))
            elif has_shares:
                lines = [SyntheticLine([*lines[0].words_em, rng.uniform(2.2, 3.2)], 0.9)]
            elif rng.random() < negative:
                lines = [SyntheticLine([sign_em, *lines[0].words_em], 0.8)]
            is_blank = is_blank_row[row] or rng.random() < blank
            cells.append(SyntheticCell(row, col, 1, 1, [] if is_blank else lines, own_align))
    return cells


# 3. Rates


_Rate = Callable[[SyntheticCell], SyntheticCell | None]
"""This gives the cell that follows a cell, or None if the cell itself runs on."""


def sample_table(rng: Random) -> SyntheticTable:
    """Sample the cells of a table. Its amounts may have their rates in cells of their own.

    On the page, those look much like an amount and its rate in one cell.
    """
    table, roll = _plain_table(rng), rng.random()
    rows = range(table.head_rows.stop, table.row_groups[-1])
    cols = range(table.n_stubs, max(cell.col + cell.col_span for cell in table.cells))
    if table.has_prose or any(
        len(c.lines) > 1 and c.row in rows and c.col in cols for c in table.cells
    ):
        return table
    if roll < _RATE_ROWS_SHARE and len(rows) <= _MAX_ROWS:
        return _with_rate_rows(table, _some(rows, rng), rng)
    if 1 - roll < _RATE_COLUMNS_SHARE and len(cols) <= _MAX_COLUMNS:
        return _with_rate_columns(table, _some(cols, rng), rng)
    return table


def _some(tracks: range, rng: Random) -> list[int]:
    share = rng.choice([1, 1, 0.4])
    return [track for track in tracks if rng.random() < share]


def _with_rate_rows(table: SyntheticTable, rows: Sequence[int], rng: Random) -> SyntheticTable:
    stub = rng.choice(["merged", "merged", "named", "named", "blank"])

    def rate(cell: SyntheticCell) -> SyntheticCell | None:
        if cell.row_span > 1 or cell.col + cell.col_span < table.n_stubs or not cell.lines:
            return cell if cell.row_span == 1 and cell.col >= table.n_stubs else None
        if cell.col >= table.n_stubs:
            return _rate(cell, rng)
        if stub == "merged" or cell.col + cell.col_span > table.n_stubs:
            return None
        return replace(cell, lines=[_label(rng, 1)] * (stub == "named"))

    cells, added = _doubled(table.cells, rows, rate)
    groups = [_moved(row, rows) for row in table.row_groups]
    return replace(table, cells=cells, row_groups=groups, rate_rows=added) if added else table


def _with_rate_columns(table: SyntheticTable, cols: Sequence[int], rng: Random) -> SyntheticTable:
    is_named = rng.random() < 0.35

    def rate(flipped: SyntheticCell) -> SyntheticCell | None:
        cell = _flipped(flipped)
        if cell.col_span > 1:
            return None
        if cell.row < table.head_rows.stop:
            is_leaf = cell.row + cell.row_span == table.head_rows.stop
            return replace(flipped, lines=[_label(rng, 1)]) if is_named and is_leaf else None
        return _rate(flipped, rng) if cell.lines else flipped

    flipped, added = _doubled(list(map(_flipped, table.cells)), cols, rate)
    cells, groups = list(map(_flipped, flipped)), [_moved(col, cols) for col in table.col_groups]
    return replace(table, cells=cells, col_groups=groups, rate_cols=added) if added else table


def _rate(cell: SyntheticCell, rng: Random) -> SyntheticCell:
    return replace(cell, lines=[_number(rng.uniform(3.6, 6), _BRACKETS_HEIGHT_EM)])


def _doubled(
    cells: Sequence[SyntheticCell], rows: Sequence[int], rate: _Rate
) -> tuple[list[SyntheticCell], frozenset[int]]:
    """Add a row under each of `rows`, and return the cells and the new rows.

    No new rows are returned if one of them would stay blank.
    """
    result, written = [], set()
    for cell in cells:
        top, bottom = _moved(cell.row, rows), _moved(cell.row + cell.row_span, rows)
        if cell.row + cell.row_span - 1 in rows and (added := rate(cell)):
            bottom -= 1
            result.append(replace(added, row=bottom, row_span=1, open_side=None, is_rate=True))
            written |= {bottom} if added.lines else set()
        result.append(replace(cell, row=top, row_span=bottom - top))
    return result, frozenset(written if len(written) == len(rows) else ())


def _moved(row: int, doubled: Sequence[int]) -> int:
    return row + sum(other < row for other in doubled)


def _flipped(cell: SyntheticCell) -> SyntheticCell:
    return replace(cell, row=cell.col, col=cell.row, row_span=cell.col_span, col_span=cell.row_span)
