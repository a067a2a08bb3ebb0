"""Samples what random tables say, with a function for each genre.

Each takes a random generator, about how many rows to make, and the most columns that fit the page.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import NamedTuple

from hwpgt.synth.build import addressed
from hwpgt.synth.random_text import (
    CIRCLED,
    SIGNS,
    Rng,
    Source,
    field,
    note_mark,
    numbered,
    numbers,
    periods,
    prose_entry,
    rates,
    serials,
)
from hwpgt.synth.table_spec import (
    Entry,
    Role,
    Side,
    TableSpec,
    entries,
    figure,
    form_spec,
    framed,
    pruned,
)

# Figures, under headers and beside stubs of up to three levels
_NAME_KINDS = {
    "regions": 2,
    "countries": 1,
    "industries": 2,
    "accounts": 3,
    "indicators": 2,
    "subjects": 2,
    "ages": 0.5,
    "hanja": 0.5,
    "latin": 0.5,
    "nouns": 1,
    "goods": 1.5,
    "budget_lines": 1,
    "topics": 3,
    "places": 1,
    "periods": 1.5,
}

# Budgets, whose totals and changes follow from their amounts
_BUDGET_STUB_COLS = 2

# Indicators over time, as statistical releases print them
_SERIES_STUB_COLS = 2
# How a period is written, and how many make a year.
_QUARTERS, _MONTHS = ("{}/4", 4), ("{}월", 12)

# Forms, whose labels and fields do not line up
_FORM_UNITS = 30
_NARROWEST_FIELD_UNITS = 8
_DATE_BLANK, _SIGN_HERE = "년    월    일", "(서명 또는 인)"

# Tables of words: registers, outlines, comparisons and schedules
_COMPARISONS = ("현행|개정안", "현 행|개 선", "변경 전|변경 후|사유", "As-Is|To-Be", "내용|비고")


# Figures, under headers and beside stubs of up to three levels


def _names(rng: Rng, count: int) -> list[str]:
    kind = rng.weighted(_NAME_KINDS)
    if kind == "periods":
        return periods(rng, count)
    if kind in ("topics", "places"):
        return [rng.topic() if kind == "topics" else rng.place() for _ in range(count)]
    return rng.words(kind, count)


def _parts(rng: Rng, whole: int, sizes: Sequence[int]) -> list[int]:
    """Samples sizes that add up to `whole`."""
    made: list[int] = []
    while sum(made) < whole:
        made.append(min(rng.choice(sizes), whole - sum(made)))
    return made


def _nested_header(rng: Rng, n_cols: int, depth: int, note_share: float) -> list[list[Entry]]:
    """Some column is as deep as the header, so that every row of it can be seen."""
    if depth == 1 or n_cols == 1:
        leaves = periods(rng, n_cols) if rng.happens(0.4) else rng.words("measures", n_cols)
        unit = f"\n({rng.word('counters')})" * rng.happens(0.1)
        if rng.happens(0.2):
            leaves = [
                f"{rng.word('nouns')}\n{leaf}" if rng.happens(0.6) else leaf for leaf in leaves
            ]
        leaves = [rng.spaced(leaf, 0.1) for leaf in leaves]
        return [[Entry(name + unit, "head", note=note_mark(rng, note_share)) for name in leaves]]
    regular, has_totals = rng.happens(0.5), rng.happens(0.12)
    sizes = [rng.randint(depth, depth + 2)] if regular else [1, 1, 2, 3, 4, 5]
    widths = _parts(rng, n_cols, sizes)
    groups = [_nested_header(rng, width, depth - 1, note_share) for width in widths]
    if regular:
        groups = [groups[0] if w == widths[0] else g for w, g in zip(widths, groups, strict=True)]
    below = max(len(group) * (width > 1) for width, group in zip(widths, groups, strict=True))
    rows: list[list[Entry]] = [[] for _ in range(below + 1)]
    titles = periods(rng, len(widths)) if rng.happens(0.5) else _names(rng, len(widths))
    for title, width, group in zip(titles, widths, groups, strict=True):
        if width == 1:
            rows[0].append(replace(group[0][0], row_span=below + 1))
            continue
        head = Entry(title, "head", 1, width, note_mark(rng, note_share))
        if has_totals and len(group) == 1:
            # The first column is the total of the others, so its head has the shape of a Γ.
            head = replace(head, open_sides=("bottom",))
            group = [[Entry("", "head", open_sides=("top",)), *group[0][1:]]]
        rows[0].append(head)
        for level, heads in enumerate(group):
            lowest = (head.row_span == len(group) - level for head in heads)
            rows[level + 1] += [
                replace(head, row_span=below - level) if is_lowest else head
                for head, is_lowest in zip(heads, lowest, strict=True)
            ]
    return rows


def _nested_stubs(rng: Rng, n_rows: int, depth: int) -> list[list[Entry]]:
    if depth == 1:
        spacing = rng.weighted({0: 5, 1: 1})
        return [[Entry(rng.spaced(name, spacing), "stub")] for name in _names(rng, n_rows)]
    heights = _parts(rng, n_rows, [1, 2, 2, 3, 4, 6] if depth == 2 else [1, 4, 5, 8])
    style = rng.weighted({"merged": 6, "bracketed": 2, "first": 1.5})
    subtotals, stacked = rng.happens(0.35), rng.happens(0.15)
    open_sides: tuple[Side, ...] = ("top", "bottom") if rng.happens(0.7) else ()
    rows: list[list[Entry]] = []
    for name, height in zip(_names(rng, len(heights)), heights, strict=True):
        if height == 1:
            rows.append([Entry(name, "stub", 1, depth)])
            continue
        if style == "bracketed":
            rows += _bracketed(name, depth, _nested_stubs(rng, height - 1, depth - 1))
            continue
        group = _nested_stubs(rng, height - subtotals, depth - 1)
        if subtotals:
            subtotal = [Entry("소계", "stub", 1, depth - 1, total=True)]
            group.insert(rng.choice([0, len(group)]), subtotal)
        if style == "first":
            blank = Entry("", "stub", open_sides=open_sides)
            labels = [Entry(name, "stub", open_sides=open_sides[1:]), *[blank] * (height - 2)]
            labels.append(replace(blank, open_sides=open_sides[:1]))
            rows += [[label, *row] for label, row in zip(labels, group, strict=True)]
            continue
        text = "\n".join(name.replace(" ", "")) if stacked and len(name) <= height else name
        rows += [[Entry(text, "stub", height), *group[0]], *group[1:]]
    return rows


def _bracketed(parent: str, n_cols: int, rows: list[list[Entry]]) -> list[list[Entry]]:
    """The parent's cell seems to reach down beside its items, in the shape of a Γ."""
    beside = Entry("", "stub", len(rows), open_sides=("top",), total=True)
    above = Entry(parent, "item", 1, n_cols, total=True, open_sides=("bottom",))
    return [[above], [beside, *rows[0]], *rows[1:]]


def _outline_stubs(rng: Rng, n_rows: int) -> list[list[Entry]]:
    """Samples one column of stubs, in which indents or rows of their own show the levels."""
    parent: Role = rng.choice(["item", "item", "section"])
    lead, indent = rng.choice(["", "", "□ ", "○ ", "▪ "]), rng.choice(["  ", " - ", "  ·"])
    rows = []
    for height in _parts(rng, n_rows, [2, 3, 4, 6]):
        title, *children = _names(rng, height)
        rows.append([Entry(lead + title, parent if children else "item", total=bool(children))])
        rows += [[Entry(indent + child, "item")] for child in children]
    return rows


def _body_row(
    rng: Rng, stubs: list[Entry], sources: list[Source], note_share: float
) -> list[Entry]:
    last = stubs[-1]
    if last.role == "section":
        return [replace(last, col_span=1 + len(sources))]
    row = [*stubs[:-1], replace(last, note=note_mark(rng, note_share))]
    for source in sources:
        text = source()
        note = note_mark(rng, note_share / 4) if text[-1:].isdigit() else ""
        row.append(Entry(text, "number", note=note, total=last.total))
    if len(sources) > 1 and rng.happens(0.015):
        # One value, or a remark, holds for several columns.
        span = rng.randint(2, len(sources))
        row[-span:] = [Entry(rng.choice([row[-1].text, rng.phrase()]), "word", 1, span)]
    return row


def _with_rates(rng: Rng, spec: TableSpec, rate: Source, axis: int) -> TableSpec:
    """Gives amounts their rates in rows (`axis` 0) or columns of their own, often unruled."""
    placed, share = addressed(spec.rows), rng.choice([1, 1, 0.4])
    numeric = sorted({(row, col)[axis] for row, col, entry in placed if entry.role == "number"})
    tracks = [track for track in numeric if rng.happens(share)]
    name = rng.weighted({None: 4, rng.word("rate_names"): 4, "": 2 - 2 * axis})
    sides: tuple[Side, ...] = (("bottom", "top"), ("right", "left"))[axis] * rng.happens(0.75)
    made: list[tuple[int, int, Entry]] = []
    for row, col, entry in placed:
        corner, spans = [row, col], [entry.row_span, entry.col_span]
        is_last_name = (
            corner[1 - axis] + spans[1 - axis] == (spec.stub_cols, spec.header_rows)[axis]
        )
        has_rate = corner[axis] in tracks and spans[axis] == 1
        has_rate &= entry.role == "number" or (is_last_name and name is not None)
        first, end = (
            at + bisect_left(tracks, at) for at in (corner[axis], corner[axis] + spans[axis])
        )
        corner[axis], spans[axis] = first, end - first - has_rate
        own = entry.open_sides + sides[:has_rate]
        made.append(
            (
                corner[0],
                corner[1],
                replace(entry, row_span=spans[0], col_span=spans[1], open_sides=own),
            )
        )
        if has_rate:
            corner[axis] += 1
            text = name if entry.role != "number" else rate() if entry.text[1:] else entry.text
            made.append(
                (
                    corner[0],
                    corner[1],
                    replace(entry, text=text or "", note="", open_sides=sides[1:]),
                )
            )
    rows: list[list[Entry]] = [[] for _ in range(len(spec.rows) + len(tracks) * (1 - axis))]
    for row, _, entry in sorted(made, key=lambda place: place[:2]):
        rows[row].append(entry)
    groups = [col + axis * bisect_left(tracks, col) for col in spec.group_cols]
    return replace(spec, rows=rows, group_cols=groups)


def figures_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    n_cols = round(rng.triangular(1, most_cols, most_cols / 4))
    note_share = rng.weighted({0.0: 3, 0.15: 1})
    header = _nested_header(rng, n_cols, rng.weighted({1: 4, 2: 5, 3: 1.5}), note_share)
    depth = rng.weighted({1: 6, 2: 3, 3: 0.8})
    outline = depth == 1 and rng.happens(0.4)
    stubs = _outline_stubs(rng, n_rows) if outline else _nested_stubs(rng, n_rows, depth)
    if rng.happens(0.45):
        total = [Entry(rng.word("totals"), "stub", 1, depth, total=True)]
        stubs.insert(rng.choice([0, len(stubs)]), total)

    signs = rng.weighted(SIGNS)
    kinds = [numbers(rng, signs) for _ in range(rng.choice([1, 2, 3, n_cols]))]
    sources = [kinds[col % len(kinds)] for col in range(n_cols)]
    rate = rates(rng, signs)
    rates_in = rng.weighted({"": 14, "rows": 3.5, "columns": 1.2, "cells": 0.8, "last cells": 0.6})
    if rates_in == "cells":
        sources = [_joined(source, " ", rate) for source in sources]
    elif rates_in == "last cells" and n_cols > 2:
        sources[-1] = _joined(sources[-1], "\n", rate)
    body = [_body_row(rng, row, sources, note_share) for row in stubs]

    corner = Entry(rng.word("corners") if rng.happens(0.85) else "", "head")
    if rng.happens(0.12):
        corner = Entry(f"{rng.choice(['연도', '구분'])}\n{rng.word('corners')}", "corner")
    starts = list(accumulate((head.col_span for head in header[0][:-1]), initial=depth))
    groups = starts if len(header) > 1 and rng.happens(0.4) else []
    header[0] = [replace(corner, row_span=len(header), col_span=depth), *header[0]]
    spec = TableSpec(header + body, len(header), stub_cols=depth, group_cols=groups)
    if rates_in == "rows" or (rates_in == "columns" and 2 * n_cols < most_cols):
        spec = _with_rates(rng, spec, rate, axis=int(rates_in == "columns"))
    return pruned(spec)


def _joined(amount: Source, joint: str, rate: Source) -> Source:
    return lambda: text + joint + rate() if (text := amount())[-1:].isdigit() else text


def strip_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a row or two of figures under their headers, often with no stub."""
    n_cols = rng.randint(2, max(most_cols * 2 // 3, 2))
    header = _nested_header(rng, n_cols, rng.weighted({1: 4, 2: 1}), 0.0)
    source = numbers(rng, rng.weighted(SIGNS))
    body = [[Entry(source(), "word") for _ in range(n_cols)] for _ in range(rng.randint(1, 2))]
    if has_stub := rng.happens(0.5):
        header[0] = [Entry(rng.word("corners"), "head", len(header)), *header[0]]
        body = [[Entry(rng.word("measures"), "stub"), *row] for row in body]
    return pruned(TableSpec(header + body, len(header), stub_cols=has_stub))


def folded_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a narrow list, set in two or three parts side by side."""
    n_parts = rng.randint(2, 3) if most_cols > 9 else 2
    heads = [rng.word("corners"), *rng.words("measures", rng.randint(1, 2))]
    sources = [numbers(rng, ("△", "")) for _ in heads[1:]]
    items = [
        [Entry(name, "stub"), *(Entry(source(), "number") for source in sources)]
        for name in _names(rng, n_rows * n_parts)
    ]
    rows = [list(chain(*items[row::n_rows])) for row in range(n_rows)]
    groups = range(0, len(heads) * n_parts, len(heads))
    return TableSpec([entries("head", *heads) * n_parts, *rows], header_rows=1, group_cols=groups)


# Budgets, whose totals and changes follow from their amounts


class _Amounts(NamedTuple):
    before: float
    after: float


def _sum(amounts: list[_Amounts]) -> _Amounts:
    return _Amounts(sum(each.before for each in amounts), sum(each.after for each in amounts))


class _BudgetColumns:
    """Samples a budget's columns: two amounts, their change, its rate, and perhaps a remark."""

    def __init__(self, rng: Rng) -> None:
        self._rng = rng
        self._signs = rng.weighted(SIGNS) if rng.happens(0.3) else ("△", "")
        self._decimals = rng.weighted({0: 4, 1: 1})
        self._digits = rng.uniform(1.5, 3) if self._decimals else rng.uniform(2, 8)
        self._rate = rng.choice(["{}", "{}", "{}%", "({})"])
        self._remarks = rng.happens(0.25)

    def header(self) -> list[list[Entry]]:
        rng = self._rng
        year = rng.randint(2012, 2030)
        pattern = rng.choice(["{0}년", "’{1}년", "’{1}", "{0}년도", "{0}"])
        years = [pattern.format(each, each % 100) for each in (year, year + 1)]
        kinds = rng.word("budget_stages").split("|")
        tags = ("(A)", "(B)", "(B-A)") if rng.happens(0.6) else ("", "", "")
        gap = rng.choice(["\n", "\n", " "])
        amounts = [f"{years[i]}{gap}{kinds[i]}{tags[i]}" for i in (0, 1)]
        changes = [f"증감{gap}{tags[2]}".strip(), rng.choice(["증감률", "%", "증가율(%)"])]
        corner = Entry(rng.word("corners"), "head", 1, _BUDGET_STUB_COLS)
        remarks = entries("head", rng.choice(["비고", "주요 내용"])) * self._remarks
        if rng.happens(0.5):
            return [[corner, *entries("head", *amounts, *changes), *remarks]]
        tall = [
            replace(each, row_span=2) for each in (corner, *entries("head", *amounts), *remarks)
        ]
        change = Entry(rng.choice(["증감", "전년 대비", "증 △감"]), "head", 1, 2)
        return [[*tall[:3], change, *tall[3:]], entries("head", "금액", changes[1])]

    def sample(self) -> _Amounts:
        rng = self._rng
        before = 10 ** (self._digits + rng.uniform(-1.5, 0))
        after = before * (1 if rng.happens(0.1) else rng.lognormvariate(0, 0.3))
        before *= not rng.happens(0.06)
        return _Amounts(round(before, self._decimals), round(after, self._decimals))

    def cells(self, amounts: _Amounts, total: bool = False) -> list[Entry]:
        before, after = amounts
        change = round(after - before, self._decimals)
        texts = [figure(value, self._decimals) if value else "-" for value in amounts]
        texts.append(figure(change, self._decimals, *self._signs) if change else "-")
        if not change:
            texts.append("-")
        elif before:
            texts.append(self._rate.format(figure(100 * change / before, 1, *self._signs)))
        else:
            texts.append("순증")
        row = entries("number", *texts, total=total)
        if self._remarks:
            remark = "" if total or self._rng.happens(0.3) else self._rng.bullets(1)
            row.append(replace(prose_entry(self._rng, remark), total=total))
        return row


def _budget_stubs(style: str, parent: str, children: list[str]) -> list[list[Entry]]:
    """Returns the stubs for a group's total, and then for each of its items."""
    if style == "merged":
        first = [Entry(parent, "stub", len(children) + 1), Entry("소계", "stub", total=True)]
        return [first, *([Entry(child, "stub")] for child in children)]
    if style == "indented":
        rows = [[Entry(f"  ◦ {child}", "item", 1, _BUDGET_STUB_COLS)] for child in children]
        return [[Entry(parent, "item", 1, _BUDGET_STUB_COLS, total=True)], *rows]
    return _bracketed(parent, _BUDGET_STUB_COLS, [entries("item", child) for child in children])


def budget_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    columns = _BudgetColumns(rng)
    style = rng.choice(["merged", "indented", "bracketed"])
    numbering = rng.choice(["", "", "{}. ", "□ ", "【{}】 "]) * (style != "merged")
    body, totals = [], []
    for number, height in enumerate(_parts(rng, n_rows, [1, 2, 2, 3, 5]), 1):
        parent = numbering.format(number) + rng.word("budget_lines")
        children = [rng.choice([rng.topic(), rng.word("accounts")]) for _ in range(height)]
        amounts = [columns.sample() for _ in children]
        totals.append(_sum(amounts))
        figures = [columns.cells(totals[-1], total=True), *map(columns.cells, amounts)]
        stubs = _budget_stubs(style, parent, children)
        body += [stub + row for stub, row in zip(stubs, figures, strict=True)]
    total = Entry(rng.word("totals"), "stub", 1, _BUDGET_STUB_COLS, total=True)
    body.insert(rng.choice([0, 0, len(body)]), [total, *columns.cells(_sum(totals), total=True)])
    header = columns.header()
    return pruned(TableSpec(header + body, len(header), _BUDGET_STUB_COLS))


# A company's papers: statements and price lists


def statement_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a balance sheet. A period often has a column for items and another for totals."""
    term, width = rng.randint(3, 60), rng.choice([1, 2])
    pattern = rng.choice(["제 {}({}) 기", "제{}기", "제{}({})기말", "{1}기"])
    header = entries("head", rng.spaced("과목", 0.8), *["주석"] * rng.happens(0.3))
    has_notes, indent = len(header) > 1, " " * rng.randint(1, 4)
    header += [Entry(pattern.format(term - n, "당전"[n]), "head", 1, width) for n in range(2)]
    digits, negative = rng.uniform(4, 11), rng.choice(["({})", "({})", "△{}", "-{}", "(-){}"])
    outer, inner = rng.choice([("Ⅰ.", "1."), ("Ⅰ.", "①"), ("1.", "가."), ("", "")])

    def row(name: str, amounts: Sequence[float], total: bool) -> list[Entry]:
        note = str(rng.randint(3, 30)) * (not total and rng.happens(0.4))
        made = [Entry(name, "item", total=total), *entries("word", note, total=total) * has_notes]
        for amount in amounts:
            text = (negative if amount < 0 else "{}").format(figure(abs(amount)))
            texts = ["", text] if total else [text, ""]
            made += entries("number", *(texts if width == 2 else [text]), total=total)
        return made

    rows = []
    for group, height in enumerate(_parts(rng, n_rows + 2, [1, 2, 3, 4, 6])):
        sizes = [
            10 ** (digits - 2 * rng.random()) * rng.choice([1] * 6 + [-0.2]) for _ in range(height)
        ]
        amounts = [(round(size), round(size * rng.lognormvariate(0, 0.3))) for size in sizes]
        name = f"{outer and numbered(outer, group)} {rng.spaced(rng.word('statement_groups'), 0.3)}"
        rows.append(row(name.strip(), list(map(sum, zip(*amounts, strict=True))), total=True))
        for index, name in enumerate(rng.words("statement_items", height)):
            marker = inner and f"{numbered(inner, index)} "
            rows.append(row(indent + marker + name, amounts[index], total=False))
    return pruned(TableSpec([header, *rows], header_rows=1, stub_cols=1))


def price_list_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples an estimate, with spare rows left blank before its total."""
    heads = ["품명", "규격", "단위", "수량", "단가", "금액", "비고"][: rng.randint(6, 7)]
    currency, rows, total = rng.choice(["{:,}", "{:,}", "{:,}원", "₩{:,}"]), [], 0
    for name in rng.words(rng.choice(["goods", "loanwords"]), n_rows):
        count, price = rng.randint(1, 120), rng.randint(1, 999) * 10 ** rng.randint(1, 4)
        total += count * price
        size = rng.choice([rng.code(), rng.quantity(), f"{rng.digits(3)}×{rng.digits(3)}", ""])
        row = [Entry(name, "stub"), *entries("word", size, rng.choice(["개", "식", "EA", "대"]))]
        row += entries("number", str(count), *map(currency.format, (price, count * price)))
        rows.append([*row, Entry(rng.word("statuses") * rng.happens(0.2), "word")][: len(heads)])
    rows += [entries("word", *[""] * len(heads))] * rng.choice([0, 0, 1, 4])
    last = entries("number", currency.format(total), *[""] * (len(heads) - 6), total=True)
    rows.append([Entry(rng.word("totals"), "stub", 1, 5, total=True), *last])
    header = entries("head", *(rng.spaced(name, 0.4) for name in heads))
    return TableSpec([header, *rows], header_rows=1, stub_cols=1)


# Indicators over time, as statistical releases print them


class _Series:
    """Samples the rows of one table of indicators."""

    def __init__(self, rng: Rng, n_cols: int) -> None:
        self._rng = rng
        self._n_cols = n_cols
        self._minus = "-" if rng.happens(0.6) else rng.weighted(SIGNS)[0]
        self._missing = rng.choice(["..", "··", "-", "…", ""])
        self._note_share = rng.choice([0.0, 0.2, 0.6])
        self._unit_share = rng.choice([0.0, 0.0, 0.8])
        self._bullet = rng.choice(["▪", "• ", "- ", "◦", "", ""])

    def stub(self, name: str, col_span: int = _SERIES_STUB_COLS, row_span: int = 1) -> Entry:
        rng = self._rng
        note = note_mark(rng, self._note_share) + note_mark(rng, self._note_share / 4)
        aside = f"({rng.word('series_units')})" * rng.happens(self._unit_share)
        return Entry(name, "item", row_span, col_span, note, aside=aside)

    def figures(self, pattern: str = "{}") -> list[Entry]:
        """Samples a row of figures, each near the one before. The latest may not be out yet."""
        rng = self._rng
        decimals, level, step = rng.weighted(
            {(1, 0, 3): 6, (1, 0, 15): 2, (1, 60, 4): 2, (2, 3, 0.2): 2, (0, 2500, 90): 2}
        )
        value, row = level * rng.uniform(0.4, 1.6), []
        for _ in range(self._n_cols):
            value = (value if level else value / 2) + rng.gauss(0, step)
            text = pattern.format(figure(value, decimals, self._minus))
            row.append(Entry(text, "number", note=note_mark(rng, self._note_share / 20)))
        late = min(rng.weighted({0: 8, 1: 2, 3: 1}), self._n_cols - 1)
        return row[: len(row) - late] + [Entry(self._missing, "number")] * late

    def block(self, height: int, paired: bool) -> list[list[Entry]]:
        """Samples the rows of an indicator and its parts."""
        rng = self._rng
        name = rng.word("indicators", "indicators", "industries", "nouns")
        kind = rng.choice(["countries", "industries", "goods", "indicators"])
        children = [rng.spaced(child, 0.3) for child in rng.words(kind, height)]
        if paired and height <= 2:
            first = [self.stub(name, row_span=2), *self.figures()]
            return [first, self.figures(rng.choice(["({})", "({})", "<{}>"]))]
        if height > 1 and rng.happens(0.3):
            rows = [[self.stub(child, 1), *self.figures()] for child in children]
            return [[self.stub(name, 1, height), *rows[0]], *rows[1:]]
        is_heading = height > 1 and rng.happens(0.2)
        blanks = [Entry("", "number")] * self._n_cols
        rows = [[self.stub(name), *(blanks if is_heading else self.figures())]]
        for child in children[1:]:
            text = f"    ({child})" if rng.happens(0.25) else f"  {self._bullet}{child}"
            rows.append([self.stub(text), *self.figures()])
        return rows


def _dated_periods(rng: Rng, count: int, pattern: str, per_year: int) -> list[tuple[int, str]]:
    """Samples consecutive periods, each with its year."""
    first = rng.randint(10, 29) * per_year + rng.randrange(per_year)
    steps = (divmod(first + step, per_year) for step in range(count))
    return [(year, pattern.format(period + 1)) for year, period in steps]


def _series_header(rng: Rng, widths: list[int]) -> list[list[Entry]]:
    """The year goes before a period where it changes, or else in a row above."""
    cycles = [_QUARTERS, _MONTHS][-len(widths) :]
    periods = [p for n, c in zip(widths, cycles, strict=True) for p in _dated_periods(rng, n, *c)]
    starts = [i for i, (year, _) in enumerate(periods) if not i or year != periods[i - 1][0]]
    corner = Entry(rng.word("corners") * rng.happens(0.3), "head", 1, _SERIES_STUB_COLS)
    if rng.happens(0.65):
        lead = rng.choice(["{}.", "’{}.", "20{}."])
        names = (lead.format(y) * (i in starts) + name for i, (y, name) in enumerate(periods))
        return [[corner, *(Entry(name, "head") for name in names)]]
    years = [
        Entry(f"20{periods[start][0]}", "head", 1, end - start)
        for start, end in zip(starts, [*starts[1:], len(periods)], strict=True)
    ]
    return [[replace(corner, row_span=2), *years], [Entry(name, "head") for _, name in periods]]


def series_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    n_cols = rng.randint(4, max(most_cols - 3, 4))
    quarters = rng.randint(2, n_cols - 2) if rng.happens(0.6) else 0
    header = _series_header(rng, [quarters, n_cols - quarters] if quarters else [n_cols])
    series, paired = _Series(rng, n_cols), rng.happens(0.25)
    heights = _parts(rng, n_rows + 3, [1, 1, 2, 3, 4, 6])
    body = [row for height in heights for row in series.block(height, paired)]
    groups = [_SERIES_STUB_COLS + quarters] * (quarters > 0)
    return pruned(TableSpec(header + body, len(header), _SERIES_STUB_COLS, group_cols=groups))


def chronicle_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a row for each year, and then one for each month."""
    heads = rng.words("measures", rng.randint(3, max(most_cols * 2 // 3, 3)))
    first = rng.randint(2005, 2022)
    names = [str(first + step) for step in range(rng.randint(2, 6))]
    for index, (year, month) in enumerate(_dated_periods(rng, n_rows, "{}", 12)):
        names.append(f"20{year}. {month:>2}" if not index or month == "1" else f" {month}")
    series = _Series(rng, len(names))
    columns = [series.figures() for _ in heads]
    rows = [[Entry(name, "number"), *row] for name, *row in zip(names, *columns, strict=True)]
    return TableSpec([[Entry(name, "head") for name in ("", *heads)], *rows], 1, stub_cols=1)


# Tables that arrange a page: contacts, steps, banners and framed text


def contacts_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples the box that ends a press release. No rule parts a name from its number."""
    phone = rng.choice(["({})", "({})", "{}", "☎ {}"])
    phone_apart, merged_role = rng.happens(0.7), rng.happens(0.6)
    rows: list[list[Entry]] = []
    for index in range(rng.weighted({1: 5, 2: 2, 4: 1})):
        height = rng.weighted({2: 6, 3: 2, 4: 1})
        band = []
        for place in range(height):
            rank = Entry(rng.spaced(rng.word("ranks"), 0.6), "word")
            name, number = rng.person(), phone.format(rng.phone())
            person = [
                Entry(name, "word", open_sides=("right",)),
                Entry(number, "word", open_sides=("left",)),
            ]
            row = [rank, *(person if phone_apart else [Entry(f"{name} {number}", "word")])]
            if place < 2 or not merged_role:
                span = height - 1 if place and merged_role else 1
                row.insert(0, Entry("담당자" if place else "책임자", "word", span, part="key"))
            band.append(row)
        label = f"<{rng.word('nouns')}>" if index else "담당 부서"
        office = f"{rng.body()}\n{rng.office()}"
        band[0][:0] = [Entry(label, "word", height, part="key"), Entry(office, "word", height)]
        rows += band
    return TableSpec(rows)


def steps_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples boxes with arrows between them."""
    n_steps, arrow = rng.randint(3, max(most_cols // 3, 3)), rng.choice("→⇒▶➡⇨")
    is_numbered, has_details = rng.happens(0.5), rng.happens(0.4)
    rows: list[list[Entry]] = [[] for _ in range(2 + has_details)]
    for step in range(n_steps):
        if step:
            rows[0].append(Entry(arrow, "stub", len(rows), open_sides=("top", "bottom")))
        rows[0].append(Entry(f"{CIRCLED[step]} " * is_numbered + rng.topic(), "head"))
        rows[1].append(Entry(rng.choice([rng.office, rng.body])(), "word"))
        if has_details:
            rows[2].append(Entry(f"• {rng.phrase()}", "prose"))
    return TableSpec(rows, shares=([5, 1] * n_steps)[:-1])


def banner_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples the heading of an appendix."""
    tag = f"{rng.choice(['붙임', '참고', '별첨'])} {rng.randint(1, 9)}"
    gap = Entry("", "word", open_sides=("top", "bottom"))
    title = Entry(rng.project(), "prose", total=True)
    return TableSpec([[*entries("head", tag), gap, title]], shares=[10, 2, 70])


def notice_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples text in a frame."""
    heading = [Entry(f"< {rng.project()} >", "head", part="title")]
    return TableSpec([heading] * rng.happens(0.4) + [[prose_entry(rng, rng.bullets(5))]])


# Forms, whose labels and fields do not line up


def _cuts(rng: Rng, units: int, count: int) -> list[int]:
    """Samples about equal widths that add up to `units`."""
    widths = [units // count] * count
    widths[-1] += units % count
    if count > 1 and widths[0] > _NARROWEST_FIELD_UNITS:
        shift = rng.choice([0, 0, 1, 2])
        widths[0], widths[-1] = widths[0] - shift, widths[-1] + shift
    return widths


def _answer(rng: Rng, value: Entry, units: int, filled_share: float) -> Entry:
    if units > _NARROWEST_FIELD_UNITS and rng.happens(0.25):
        return Entry(rng.check_boxes(units // 5, filled_share / 3), "prose", 1, units)
    if rng.happens(filled_share):
        return replace(value, col_span=units, role="prose" if value.role == "prose" else "word")
    return Entry(rng.word("blanks") if rng.happens(0.15) else "", "number", 1, units)


def _fields(rng: Rng, units: int, label_units: int, filled_share: float) -> list[Entry]:
    count = rng.randint(1, units // (label_units + 5))
    row = []
    for width in _cuts(rng, units, count):
        name, value = field(rng)
        label = rng.spaced(name if rng.happens(filled_share) else rng.word("labels"), 0.2)
        if label_units:
            answer = _answer(rng, value(), width - label_units, filled_share)
            row += [Entry(label, "head", 1, label_units), answer]
        else:
            row.append(Entry(label + "\n" * (count % 2), "prompt", 1, width))
    return row


def _columns_to_fill(rng: Rng, units: int, n_rows: int, filled_share: float) -> list[list[Entry]]:
    """Samples columns to fill in, under their names."""
    widths = _cuts(rng, units, rng.randint(2, units // 6))
    columns = [(*field(rng), width) for width in widths]
    rows = [[Entry(name, "head", 1, width, part="column_header") for name, _, width in columns]]
    for _ in range(n_rows - 1):
        filled = rng.happens(filled_share)
        rows.append(
            [
                replace(value() if filled else Entry("", "word"), col_span=width)
                for _, value, width in columns
            ]
        )
    return rows


def random_form(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    filled_share = rng.choice([0.0, 0.0, 0.5, 0.95])
    # With no units for it, a label sits in its field's corner, as in statutory forms.
    label_units = rng.weighted({0: 1, 4: 2, 5: 2}) if most_cols > 6 else 7
    side_units = rng.choice([0, 3, 4])
    rows: list[list[Entry]] = []
    for height in _parts(rng, max(n_rows, 3), [1, 2, 3, 3, 4]):
        side = side_units * (height > 1)
        if height > 2 and rng.happens(0.35):
            band = _columns_to_fill(rng, _FORM_UNITS - side, height, filled_share)
        else:
            band = [
                _fields(rng, _FORM_UNITS - side, label_units, filled_share) for _ in range(height)
            ]
        if side:
            band[0].insert(0, Entry(rng.word("parties"), "head", height, side))
        elif height > 1 and rng.happens(0.4):
            band.insert(0, [Entry(rng.word("parties"), "section", 1, _FORM_UNITS)])
        rows += band
    if rng.happens(0.5):
        closing = f"위와 같이 {rng.project()} 신청서를 제출합니다.\n\n{_DATE_BLANK}\n"
        rows.append([Entry(f"{closing}신청인          {_SIGN_HERE}", "word", 1, _FORM_UNITS)])
    if rng.happens(0.7):
        return form_spec(rows)
    hint = "※ [  ]에는 해당되는 곳에 √표를 합니다." * rng.happens(0.5)
    return framed(form_spec(rows), f"{rng.topic()} {rng.word('paper_names')}", hint)


def summary_form(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples the summary of a project or a requirement: labels on the left, then text."""
    label_units = rng.randint(6, 9)
    rest, rows = _FORM_UNITS - label_units, []

    def line(units: int, most: int) -> list[Entry]:
        text = rng.choice([rng.project(), rng.phrase(), rng.bullets(most)])
        label = Entry(rng.spaced(rng.word("summary_labels"), 0.15), "head", 1, units)
        return [label, replace(prose_entry(rng, text), col_span=rest)]

    for height in _parts(rng, min(max(n_rows, 2), 10), [1, 1, 1, 1, 2, 3]):
        if height > 1:
            band = [line(label_units // 2, 5) for _ in range(height)]
            side_units = label_units - label_units // 2
            band[0].insert(0, Entry(rng.word("summary_labels"), "head", height, side_units))
            rows += band
        elif rng.happens(0.3):
            rows.append(_fields(rng, _FORM_UNITS, label_units, 1.0))
        else:
            rows.append(line(label_units, 3))
    return form_spec(rows)


def signature_form(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    labels = rng.words("labels", rng.randint(2, 4))
    party = Entry(rng.spaced(rng.word("parties"), 0.3), "word", len(labels), part="key")
    rows = [
        [Entry(f"{rng.spaced(label, 0.7)} :", "word", part="key"), Entry("", "number")]
        for label in labels
    ]
    rows[0].insert(0, party)
    rows[-1][-1] = Entry(rng.choice(["(인)", "(서명)", _SIGN_HERE]), "number")
    return TableSpec(rows, shares=[2, 3, 5])


# Tables of words: registers, outlines, comparisons and schedules


def register_spec(rng: Rng, n_rows: int, most_cols: int, merged_share: float = 0.2) -> TableSpec:
    """Samples a record for each row. Some columns merge their runs of equal values."""
    n_fields = round(rng.triangular(2, max(3, most_cols * 3 // 4), 3))
    fields = dict(field(rng) for _ in range(n_fields))
    has_serials = len(fields) == 1 or rng.happens(0.6)
    if has_serials:
        serial = serials(rng)
        fields = {rng.choice(["연번", "No.", "순번"]): lambda: Entry(serial(), "word"), **fields}
    rows: list[list[Entry]] = [[] for _ in range(n_rows)]
    never_merged = rng.choice([0, len(fields) - 1])
    for col, value in enumerate(fields.values()):
        merged = col != never_merged and rng.happens(merged_share)
        row = 0
        marker = rng.choice(["가.", "1.", "1)", "①", "○", "-"]) * rng.happens(0.1)
        for height in _parts(rng, n_rows, [1, 2, 3, 5] if merged else [1]):
            entry = value()
            if marker and entry.role == "word" and entry.text[:1].isalpha():
                entry = Entry(f"{numbered(marker, row)} {entry.text}", "item")
            is_name = col <= has_serials and col < len(fields) - 1 and entry.role == "word"
            rows[row].append(
                replace(entry, row_span=height, part="row_header" if is_name else None)
            )
            row += height
    heads = entries("head", *(rng.spaced(name, 0.25) for name in fields))
    header = [heads]
    if len(heads) > 3 and rng.happens(0.25):
        start = rng.randint(1, len(heads) - 2)
        end = rng.randint(start + 2, len(heads))
        tall = [replace(head, row_span=2) for head in heads]
        group = Entry(rng.topic(), "head", 1, end - start)
        header = [[*tall[:start], group, *tall[end:]], heads[start:end]]
    if merged_share and len(heads) > 2 and rng.happens(0.12):
        total = Entry(rng.word("totals"), "stub", 1, len(heads) - 1, total=True)
        rows.append([total, Entry(rng.quantity(), "number", total=True)])
    return TableSpec(header + rows, header_rows=len(header))


def outline_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples labels beside text that wraps."""
    columns = rng.choice(_COMPARISONS).split("|") if rng.happens(0.5) else ["주요 내용"]
    columns = columns[: max(most_cols // 4, 1)]
    header = [entries("head", rng.word("corners"), *columns)] * rng.happens(0.8)
    rows = [
        [Entry(name, "stub" if header else "head")]
        + [prose_entry(rng, rng.bullets(3) * rng.happens(0.9)) for _ in columns]
        for name in _names(rng, max(n_rows // 3, 2))
    ]
    return TableSpec(header + rows, header_rows=len(header), stub_cols=1)


def criteria_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples groups of items, each with its explanation and its points."""
    header = entries("head", *rng.word("criteria_heads").split("|"))
    unit, rows = rng.choice(["", "", "점", "%"]), []
    for height in _parts(rng, n_rows // 2 + 2, [1, 2, 2, 3, 4]):
        group = [
            [Entry(rng.phrase(), "stub"), prose_entry(rng, rng.bullets(2))] for _ in range(height)
        ]
        points_span = rng.choice([1, 1, height])
        for row in group[::points_span]:
            row.append(Entry(f"{5 * rng.randint(1, 8)}{unit}", "word", points_span))
        group[0].insert(0, Entry(rng.topic(), "stub", height))
        rows += group
    if rng.happens(0.5):
        total = Entry(rng.word("totals"), "stub", 1, 3, total=True)
        rows.append([total, Entry(f"100{unit}", "word", total=True)])
    return TableSpec([header, *rows], header_rows=1, stub_cols=2)


def agenda_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a meeting's times. Their length is a column under the same header, often unruled."""
    length = rng.choice(["{}’", "({}’)", "{}분", "‘{}"])
    dash, bullet = rng.choice("~-∼"), rng.word("bullets")[0]
    is_open = rng.happens(0.4)
    header = [
        Entry(rng.spaced("시간", 0.6), "head", 1, 2),
        *(Entry(rng.spaced(name, 0.5), "head") for name in ("내용", "비고")),
    ]
    rows, minute = [], 30 * rng.randint(16, 30)
    for index in range(min(n_rows + 1, 12)):
        if index and rng.happens(0.1):
            rows.append([Entry(f"{index}부  {rng.topic()}", "word", 1, 4, total=True)])
        start, minute = minute, minute + 5 * rng.randint(1, 8)
        times = dash.join(f"{at // 60 % 24:02}:{at % 60:02}" for at in (start, minute))
        item = rng.bullets(3) if rng.happens(0.2) else f"{bullet} {rng.phrase()}"
        who = rng.choice([rng.office(), rng.body(), rng.word("ranks"), ""])
        rows.append(
            [
                Entry(times, "word", open_sides=("right",) if is_open else ()),
                Entry(
                    length.format(minute - start), "word", open_sides=("left",) if is_open else ()
                ),
                prose_entry(rng, item),
                Entry(who, "word"),
            ]
        )
    return TableSpec([header, *rows], header_rows=1, stub_cols=2)


def reference_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples the fields or codes of a technical manual."""
    heads = rng.word("manual_heads").split("|")
    joined = rng.choice(["{}{}", "{}_{}", "{}.{}"])
    case = rng.choice([str.capitalize, str.lower, str.upper])
    is_numbered = len(heads) == 2 and rng.happens(0.6)
    rows = []
    for index in range(n_rows):
        name = str(index) if is_numbered else joined.format(*map(case, rng.words("english", 2)))
        between = [rng.word("data_types"), str(2 ** rng.randint(0, 6))][: len(heads) - 2]
        meaning = rng.choice([rng.phrase(), rng.phrase(), rng.english(6)])
        if rng.happens(0.15):
            meaning += "".join(f"\n{n} = {rng.word('nouns')}" for n in range(rng.randint(2, 4)))
        rows.append([Entry(name, "item"), *entries("word", *between), Entry(meaning, "prose")])
    return TableSpec([entries("head", *heads), *rows], header_rows=1, stub_cols=1)


def amendment_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a law before and after. A long one runs on to pages that have no header."""
    has_reasons, dashed_share = rng.happens(0.2), rng.choice([0, 0.5, 1])
    rows = []
    for _ in range(rng.randint(1, max(n_rows // 3, 1))):
        clauses = [_amended(rng, at, dashed_share) for at in range(rng.choice([1, 1, 2, 3, 4]))]
        row = [
            Entry(
                "\n".join(text for text, _ in side), "prompt", stress="\n".join(s for _, s in side)
            )
            for side in zip(*clauses, strict=True)
        ]
        rows.append(row + [Entry(rng.bullets(2) * rng.happens(0.7), "prompt")] * has_reasons)
    heads = [*rng.choice(_COMPARISONS).split("|")[:2], *["사유"] * has_reasons]
    header = [entries("head", *heads)] * rng.happens(0.6)
    return TableSpec(header + rows, header_rows=len(header), shares=[2, 2, 1][: len(heads)])


def _amended(rng: Rng, at: int, dashed_share: float) -> list[tuple[str, str]]:
    """Samples a clause before and after, each with its changed words. Dashes stand for the rest."""
    article = f"제{rng.randint(1, 90)}조({rng.topic()}) ①"
    lead = numbered(rng.choice(["①", "1.", "가."]), at) if at else article
    kept, old, new = rng.sentence(), rng.phrase(), rng.phrase()
    if rng.happens(0.25):
        return [(f"{lead} (생  략)", ""), (f"{lead} (현행과 같음)", "")]
    if rng.happens(0.25):
        return [("<신  설>", ""), (f"{lead} {kept} {new}.", f"{kept} {new}.")]
    dashes = " ".join("-" * len(word) * 2 for word in kept.split())
    repeated = dashes if rng.happens(dashed_share) else kept
    return [(f"{lead} {kept} {old}.", f"{old}."), (f"{lead} {repeated} {new}.", f"{new}.")]


def schedule_spec(rng: Rng, n_rows: int, most_cols: int) -> TableSpec:
    """Samples a mostly empty table: ticks in a matrix, or tasks that span their periods."""
    n_cols = rng.randint(3, max(most_cols, 3))
    heads = periods(rng, n_cols) if rng.happens(0.6) else rng.words("subjects", n_cols)
    marks, density = rng.words("marks", rng.randint(1, 3)), rng.uniform(0.2, 0.9)
    sizes = [1] if rng.happens(0.55) else [1, 1, 1, 2, 3, 4]

    def slot(width: int) -> Entry:
        mark = rng.choice(marks) if rng.happens(density) else ""
        return Entry(rng.topic() if width > 1 else mark, "word", 1, width)

    rows = [
        [Entry(name, "stub"), *map(slot, _parts(rng, n_cols, sizes))]
        for name in _names(rng, n_rows)
    ]
    header = entries("head", rng.word("corners"), *heads)
    return TableSpec([header, *rows], header_rows=1, stub_cols=1)
