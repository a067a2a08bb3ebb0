"""The cells of made-up tables. Their text is only the widths of its words, in ems."""

from dataclasses import dataclass
from random import Random
from typing import Literal

Align = Literal["left", "centre", "right", "spread"]

_DATE_DIGITS: tuple[tuple[float, ...], ...] = ((4,), (4,), (2,), (4.5, 1), (4.5, 2.5))
_DIGIT_EM = 0.55
_DIGIT_HEIGHT_EM = 0.74
_HANGUL_HEIGHT_EM = 0.92


@dataclass(frozen=True, slots=True)
class MadeUpLine:
    words_em: list[float]
    height_em: float = _HANGUL_HEIGHT_EM
    indent_em: float = 0.0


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


@dataclass(frozen=True, slots=True)
class MadeUpTable:
    cells: list[MadeUpCell]
    head_rows: range
    n_stubs: int
    row_groups: list[int]
    col_groups: list[int]
    """The rows, and columns, that begin a group."""
    has_prose: bool


def made_up_table(rng: Random) -> MadeUpTable:
    has_prose = rng.random() < 0.22
    n_stubs = rng.choice([1, 1, 1, 1, 2, 2, 3])
    n_levels = rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 2, 3])
    n_values = rng.randint(1, 3) if has_prose else rng.randint(2, rng.choice([5, 8, 13]))
    n_body = rng.randint(1, rng.choice([4, 8, 8, 8, 16, 16, 34]))
    cols, n_cols = range(n_stubs, n_stubs + n_values), n_stubs + n_values

    cells = []
    for row in range(rng.choice([0] * 9 + [1, 1, 2]) if n_levels else 0):
        cells.append(
            MadeUpCell(
                row, 0, 1, n_cols, [_label(rng, 5 - 3 * row)], rng.choice(["right", "centre"])
            )
        )
    head = range(len(cells), len(cells) + n_levels)
    body = range(head.stop, head.stop + n_body)
    head_cells = _heads(rng, head, cols) if head else []
    if head:
        span = rng.choice([1, n_stubs, n_stubs]) if rng.random() < 0.6 else n_stubs
        for col in range(0, n_stubs, span):
            lines = [] if rng.random() < 0.2 else [_label(rng, 1, spaced=rng.random() < 0.5)]
            cells.append(MadeUpCell(head.start, col, n_levels, span, lines))
    align: Align = rng.choice(["centre", "left", "left", "spread"])
    is_outline = n_stubs > 1 and rng.random() < 0.45
    stub_cells = (_outline if is_outline else _stubs)(rng, body, range(n_stubs), align)
    cells += head_cells + stub_cells + _values(rng, body, cols, has_prose)
    if rng.random() < 0.08:
        notes = [_label(rng, 7) for _ in range(rng.randint(1, 2))]
        cells.append(MadeUpCell(body.stop, 0, 1, n_cols, notes, "left"))
    row_groups = [cell.row for cell in stub_cells if cell.col == 0]
    if n_stubs == 1:
        row_groups = [row for row in body if rng.random() < 0.2]
    col_groups = [cell.col for cell in head_cells if cell.row == head.start]
    return MadeUpTable(
        cells, head, n_stubs, [*row_groups, body.stop], col_groups, has_prose=has_prose
    )


def _label(rng: Random, max_words: int, spaced: bool = False) -> MadeUpLine:
    if spaced:
        return MadeUpLine([0.92] * rng.randint(2, 4))
    return MadeUpLine(
        [rng.choice([1, 2, 2, 2, 3, 3, 4, 5]) * 0.96 for _ in range(rng.randint(1, max_words))]
    )


def _paragraph(rng: Random, width_em: float) -> list[MadeUpLine]:
    """A bullet, full lines that hang under its text, and a short last one."""
    lines: list[MadeUpLine] = []
    for left in range(rng.randint(1, 3), 0, -1):
        words = [] if lines else [0.6]
        goal_em = width_em if left > 1 else rng.uniform(3, width_em)
        while (room_em := goal_em - bool(lines) - sum(words) - 0.55 * len(words)) > 0.9:
            words.append(min(rng.randint(2, 5) * 0.96, room_em))
        lines.append(MadeUpLine(words, indent_em=1.1 * bool(lines)))
    return lines


def _number(n_digits: float, height_em: float = _DIGIT_HEIGHT_EM) -> MadeUpLine:
    return MadeUpLine([max(n_digits, 0.8) * _DIGIT_EM], height_em)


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
            _number(rng.choice([3, 4, 5, 6]), 0.85) if are_dates else _label(rng, min(len(part), 3))
        ]
        if rng.random() < 0.2:
            lines.append(_label(rng, 1))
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
        total = MadeUpCell(rows.start, cols.start, len(rows), 1, [_label(rng, 1)])
        blank = MadeUpCell(rows.start, cols.start + 1, 1, len(cols) - 1, [], open_side="left")
    return [total, blank, *_heads(rng, rows[1:], cols[1:])]


def _outline(rng: Random, rows: range, cols: range, align: Align) -> list[MadeUpCell]:
    """A total spans the stub, and its parts are indented by a narrow blank column."""
    if len(cols) == 1:
        return _stubs(rng, rows, cols, align)
    is_merged = rng.random() < 0.6
    cells = []
    for part in _parts(rng, rows, rng.choice([4, 8, 20])):
        cells.append(MadeUpCell(part.start, cols.start, 1, len(cols), [_label(rng, 2)], align))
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
            first = _label(rng, n_words, spaced=align == "spread")
            if are_dates:
                words = rng.choice(_DATE_DIGITS)
                first = MadeUpLine([n * _DIGIT_EM for n in words], _DIGIT_HEIGHT_EM)
                align = "right" if len(words) > 1 else align
            elif align == "left" and rng.random() < indented:
                first = MadeUpLine([0.4] * rng.randint(0, 1) + first.words_em, indent_em=1)
            lines = [first, _label(rng, 1)] if rng.random() < wrapped else [first]
            cells.append(MadeUpCell(row, cols.start, 1, 1, lines, align))
        return cells
    is_merged = rng.random() < 0.75
    for part in _parts(rng, rows, 5):
        lines = [_label(rng, 1) for _ in range(rng.randint(1, min(len(part), 3)))]
        if len(part) == 1 and is_merged and rng.random() < 0.7:
            cells.append(MadeUpCell(part.start, cols.start, 1, len(cols), [_label(rng, 2)], align))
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
    stacked = rng.choice([0, 0, 0, 0, 0, 0.3, 1])
    is_stacked = {row: rng.random() < stacked for row in rows}
    is_blank_row = {row: rng.random() < 0.03 for row in rows}
    cells = []
    for col in cols:
        n_digits, spread = rng.uniform(2, 8), rng.choice([0, 1, 2])
        wrap_em = rng.choice([0, rng.uniform(8, 22)]) if len(rows) < 7 else 0
        has_shares = rng.random() < 0.03
        is_text = rng.random() < (0.7 if has_prose else 0.08)
        longest = rng.choice([1, 2, 4]) if has_prose else 1
        for row in rows:
            own_align = align
            lines = [_number(n_digits - rng.randint(0, spread))]
            if is_text:
                lines = [_label(rng, 2 * longest) for _ in range(rng.randint(1, longest))]
                if longest > 1 and wrap_em:
                    lines = [line for _ in lines for line in _paragraph(rng, wrap_em)]
                own_align = "left" if longest > 1 else "centre"
            elif rng.random() < dash:
                lines = [_number(0.8, height_em=0.08)]
            elif is_stacked[row]:
                lines.append(_number(rng.uniform(4, 6), height_em=0.95))
            elif has_shares:
                lines = [MadeUpLine([*lines[0].words_em, rng.uniform(2.2, 3.2)], 0.9)]
            elif rng.random() < 0.1:
                lines = [MadeUpLine([0.8, *lines[0].words_em], 0.8)]
            is_blank = is_blank_row[row] or rng.random() < blank
            cells.append(MadeUpCell(row, col, 1, 1, [] if is_blank else lines, own_align))
    return cells
