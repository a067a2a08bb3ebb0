"""The cells of made-up tables."""

from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Literal

from hwpgt.training.made_up_text import MadeUpLine, date, label, number, paragraphs

Align = Literal["left", "centre", "right", "spread"]


@dataclass(frozen=True, slots=True)
class MadeUpCell:
    row: int
    col: int
    row_span: int
    col_span: int
    lines: list[MadeUpLine]
    align: Align = "centre"
    open_side: Literal["top", "left"] | None = None
    """Left unruled, so that it makes an L with the total that it belongs to."""
    is_rate: bool = False
    """It holds a rate in brackets for the cell before it, or names such rates."""


@dataclass(frozen=True, slots=True)
class MadeUpTable:
    cells: list[MadeUpCell]
    head_rows: range
    n_stubs: int
    row_groups: list[int]
    col_groups: list[int]
    """The rows, and columns, that begin a group."""
    has_prose: bool
    rate_rows: frozenset[int] = frozenset()
    rate_cols: frozenset[int] = frozenset()


def plain_table(rng: Random) -> MadeUpTable:
    has_prose = rng.random() < 0.27
    n_stubs = rng.choice([1, 1, 1, 1, 2, 2, 3])
    n_levels = rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 2, 3])
    n_values = rng.randint(1, 3) if has_prose else rng.randint(2, rng.choice([5, 8, 13]))
    n_body = rng.randint(1, rng.choice([2, 4, 8, 12] if has_prose else [4, 8, 8, 8, 16, 16, 34]))
    cols, n_cols = range(n_stubs, n_stubs + n_values), n_stubs + n_values

    cells = []
    for row in range(rng.choice([0] * 9 + [1, 1, 2]) if n_levels else 0):
        cells.append(
            MadeUpCell(
                row, 0, 1, n_cols, [label(rng, 5 - 3 * row)], rng.choice(["right", "centre"])
            )
        )
    head = range(len(cells), len(cells) + n_levels)
    body = range(head.stop, head.stop + n_body)
    head_cells = _heads(rng, head, cols) if head else []
    if head:
        span = rng.choice([1, n_stubs, n_stubs]) if rng.random() < 0.6 else n_stubs
        for col in range(0, n_stubs, span):
            cells.append(MadeUpCell(head.start, col, n_levels, span, *_corner(rng)))
    align: Align = rng.choice(["centre", "left", "left", "spread"])
    is_outline = n_stubs > 1 and rng.random() < 0.45
    stub_cells = (_outline if is_outline else _stubs)(rng, body, range(n_stubs), align)
    cells += head_cells + stub_cells + _with_merges(rng, _values(rng, body, cols, has_prose))
    if n_stubs == 1 and n_body > 3 and rng.random() < 0.1:
        cells = _with_sections(rng, cells, body, n_cols)
    if rng.random() < 0.08:
        notes = [label(rng, 7) for _ in range(rng.randint(1, 2))]
        cells.append(MadeUpCell(body.stop, 0, 1, n_cols, notes, "left"))
    rows_begun, cols_begun = {cell.row for cell in cells}, {cell.col for cell in cells}
    if not (rows_begun.issuperset(range(body.stop)) and cols_begun.issuperset(range(n_cols))):
        # Merging has left a line that parts no cells.
        return plain_table(rng)
    row_groups = [cell.row for cell in stub_cells if cell.col == 0]
    if n_stubs == 1:
        row_groups = [row for row in body if rng.random() < 0.2]
    col_groups = [cell.col for cell in head_cells if cell.row == head.start]
    return MadeUpTable(
        cells, head, n_stubs, [*row_groups, body.stop], col_groups, has_prose=has_prose
    )


def _corner(rng: Random) -> tuple[list[MadeUpLine], Align]:
    if rng.random() < 0.12:
        # A diagonal, which the survey leaves out, with a label on either side.
        return [replace(label(rng, 1), indent_em=rng.uniform(2, 6)), label(rng, 1)], "left"
    return [] if rng.random() < 0.2 else [label(rng, 1, spaced=rng.random() < 0.5)], "centre"


def _with_merges(rng: Random, values: list[MadeUpCell]) -> list[MadeUpCell]:
    """A value, or a remark, that holds for several rows or columns."""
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
    rng: Random, cells: list[MadeUpCell], body: range, n_cols: int
) -> list[MadeUpCell]:
    """Some rows become one heading across the table."""
    spanned = {cell.row + at for cell in cells if cell.row_span > 1 for at in range(cell.row_span)}
    rows = [row for row in body[: -1 : rng.randint(3, 8)] if row not in spanned]
    align: Align = rng.choice(["left", "centre"])
    headings = [MadeUpCell(row, 0, 1, n_cols, [label(rng, 4)], align) for row in rows]
    return [cell for cell in cells if cell.row not in rows] + headings


def _parts(rng: Random, whole: range, longest: int) -> list[range]:
    size = rng.randint(2, longest) if rng.random() < 0.5 else None
    parts, start = [], whole.start
    while start < whole.stop:
        length = size if size and rng.random() < 0.85 else rng.randint(1, longest)
        parts.append(range(start, min(start + length, whole.stop)))
        start += length
    return parts


def _heads(rng: Random, rows: range, cols: range) -> list[MadeUpCell]:
    are_dates, totals = rng.random() < 0.4, rng.choice([0, 0, 0.7])
    cells = []
    parts = _parts(rng, cols, 4) if len(rows) > 1 else [range(col, col + 1) for col in cols]
    for part in parts:
        lines = [
            number(rng.choice([3, 4, 5, 6]), 0.85) if are_dates else label(rng, min(len(part), 3))
        ]
        if rng.random() < 0.2:
            lines.append(label(rng, 1))
        if len(part) > 1 and len(rows) > 1 and rng.random() < totals:
            cells += _head_with_total(rng, rows, part, lines)
            continue
        is_leaf = len(part) == 1 and rng.random() < 0.8
        cells.append(
            MadeUpCell(rows.start, part.start, len(rows) if is_leaf else 1, len(part), lines)
        )
        if not is_leaf and len(rows) > 1:
            cells += _heads(rng, rows[1:], part)
    return cells


def _head_with_total(
    rng: Random, rows: range, cols: range, lines: list[MadeUpLine]
) -> list[MadeUpCell]:
    """The first column is the total of the others, and has no heading of its own."""
    if rng.random() < 0.5:
        total = MadeUpCell(rows.start, cols.start, 1, len(cols), lines)
        blank = MadeUpCell(rows.start + 1, cols.start, len(rows) - 1, 1, [], open_side="top")
    else:
        total = MadeUpCell(rows.start, cols.start, len(rows), 1, [label(rng, 1)])
        blank = MadeUpCell(rows.start, cols.start + 1, 1, len(cols) - 1, [], open_side="left")
    return [total, blank, *_heads(rng, rows[1:], cols[1:])]


def _outline(rng: Random, rows: range, cols: range, align: Align) -> list[MadeUpCell]:
    """A total spans the stub, and its parts are indented by a narrow blank column."""
    if len(cols) == 1:
        return _stubs(rng, rows, cols, align)
    is_merged = rng.random() < 0.6
    cells = []
    for part in _parts(rng, rows, rng.choice([4, 8, 20])):
        cells.append(MadeUpCell(part.start, cols.start, 1, len(cols), [label(rng, 2)], align))
        if inner := part[1:]:
            starts, span = (inner[:1], len(inner)) if is_merged else (inner, 1)
            cells += [MadeUpCell(row, cols.start, span, 1, [], open_side="top") for row in starts]
            cells += _outline(rng, inner, cols[1:], align)
    return cells


def _stubs(rng: Random, rows: range, cols: range, align: Align) -> list[MadeUpCell]:
    cells = []
    if len(cols) == 1:
        wrapped, indented = rng.choice([0, 0, 0.1, 0.3]), rng.choice([0, 0, 0.6])
        are_dates, n_words = rng.random() < 0.2, rng.choice([1, 2, 2, 4])
        for row in rows:
            first = label(rng, n_words, spaced=align == "spread")
            if are_dates:
                first = date(rng)
                align = "right" if len(first.words_em) > 1 else align
            elif align == "left" and rng.random() < indented:
                first = MadeUpLine([0.4] * rng.randint(0, 1) + first.words_em, indent_em=1)
            lines = [first, label(rng, 1)] if rng.random() < wrapped else [first]
            cells.append(MadeUpCell(row, cols.start, 1, 1, lines, align))
        return cells
    is_merged, is_upright = rng.random() < 0.75, rng.random() < 0.15
    for part in _parts(rng, rows, 5):
        lines = [label(rng, 1) for _ in range(rng.randint(1, min(len(part), 3)))]
        if is_upright and len(part) > 1:
            lines = [MadeUpLine([0.92])] * rng.randint(2, len(part))
        if len(part) == 1 and is_merged and rng.random() < 0.7:
            cells.append(MadeUpCell(part.start, cols.start, 1, len(cols), [label(rng, 2)], align))
            continue
        if is_merged:
            cells.append(MadeUpCell(part.start, cols.start, len(part), 1, lines))
        else:
            cells += [MadeUpCell(row, cols.start, 1, 1, lines[: row == part.start]) for row in part]
        cells += _stubs(rng, part, cols[1:], align)
    return cells


def _values(rng: Random, rows: range, cols: range, has_prose: bool) -> list[MadeUpCell]:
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
            lines = [number(n_digits - rng.randint(0, spread))]
            if is_text:
                lines = [label(rng, 2 * longest) for _ in range(rng.randint(1, longest))]
                if longest > 1 and wrap_em:
                    lines = paragraphs(rng, len(lines), wrap_em)
                own_align = "left" if longest > 1 else "centre"
            elif rng.random() < dash:
                lines, own_align = [number(0.8, height_em=0.08)], dash_align
            elif is_stacked[row]:
                lines.append(number(rng.uniform(4, 6), height_em=0.95))
            elif has_shares:
                lines = [MadeUpLine([*lines[0].words_em, rng.uniform(2.2, 3.2)], 0.9)]
            elif rng.random() < negative:
                lines = [MadeUpLine([sign_em, *lines[0].words_em], 0.8)]
            is_blank = is_blank_row[row] or rng.random() < blank
            cells.append(MadeUpCell(row, col, 1, 1, [] if is_blank else lines, own_align))
    return cells
