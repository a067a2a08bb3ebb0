"""Indicators over time, as statistical releases print them: dense, with few rules."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import NamedTuple

from hwpgt.synth.random_text import SIGNS, Chance, Source, note_mark, numbers, periods, prose_entry
from hwpgt.synth.table_spec import Entry, Role, Sheet, entries, figure, pruned

# MERGED synth.varied.figures
# Tables of figures: headers of up to three levels over stubs of up to three.


NAME_KINDS = {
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


def names(chance: Chance, count: int) -> list[str]:
    kind = chance.weighted(NAME_KINDS)
    if kind == "periods":
        return periods(chance, count)
    if kind in ("topics", "places"):
        return [chance.topic() if kind == "topics" else chance.place() for _ in range(count)]
    return chance.words(kind, count)


def parts(chance: Chance, whole: int, sizes: Sequence[int]) -> list[int]:
    """Sizes that add up to `whole`."""
    made: list[int] = []
    while sum(made) < whole:
        made.append(min(chance.choice(sizes), whole - sum(made)))
    return made


def _header(chance: Chance, n_cols: int, depth: int, note_share: float) -> list[list[Entry]]:
    """Some column is as deep as the header, so that every row of it can be seen."""
    if depth == 1 or n_cols == 1:
        leaves = (
            periods(chance, n_cols) if chance.happens(0.4) else chance.words("measures", n_cols)
        )
        unit = f"\n({chance.word('counters')})" * chance.happens(0.1)
        if chance.happens(0.2):
            leaves = [
                f"{chance.word('nouns')}\n{leaf}" if chance.happens(0.6) else leaf
                for leaf in leaves
            ]
        leaves = [chance.spaced(leaf, 0.1) for leaf in leaves]
        return [[Entry(name + unit, "head", note=note_mark(chance, note_share)) for name in leaves]]
    regular = chance.happens(0.5)
    sizes = [chance.randint(depth, depth + 2)] if regular else [1, 1, 2, 3, 4, 5]
    widths = parts(chance, n_cols, sizes)
    groups = [_header(chance, width, depth - 1, note_share) for width in widths]
    if regular:
        groups = [groups[0] if w == widths[0] else g for w, g in zip(widths, groups, strict=True)]
    below = max(len(group) * (width > 1) for width, group in zip(widths, groups, strict=True))
    rows: list[list[Entry]] = [[] for _ in range(below + 1)]
    titles = periods(chance, len(widths)) if chance.happens(0.5) else names(chance, len(widths))
    for title, width, group in zip(titles, widths, groups, strict=True):
        if width == 1:
            rows[0].append(replace(group[0][0], row_span=below + 1))
            continue
        rows[0].append(Entry(title, "head", 1, width, note_mark(chance, note_share)))
        for level, heads in enumerate(group):
            lowest = (head.row_span == len(group) - level for head in heads)
            rows[level + 1] += [
                replace(head, row_span=below - level) if is_lowest else head
                for head, is_lowest in zip(heads, lowest, strict=True)
            ]
    return rows


def _stubs(chance: Chance, n_rows: int, depth: int) -> list[list[Entry]]:
    if depth == 1:
        spacing = chance.weighted({0: 5, 1: 1})
        return [[Entry(chance.spaced(name, spacing), "stub")] for name in names(chance, n_rows)]
    heights = parts(chance, n_rows, [1, 2, 2, 3, 4, 6] if depth == 2 else [1, 4, 5, 8])
    subtotals, stacked = chance.happens(0.35), chance.happens(0.15)
    rows: list[list[Entry]] = []
    for name, height in zip(names(chance, len(heights)), heights, strict=True):
        if height == 1:
            rows.append([Entry(name, "stub", 1, depth)])
            continue
        group = _stubs(chance, height - subtotals, depth - 1)
        if subtotals:
            subtotal = [Entry("소계", "stub", 1, depth - 1, total=True)]
            group.insert(chance.choice([0, len(group)]), subtotal)
        text = "\n".join(name.replace(" ", "")) if stacked and len(name) <= height else name
        rows += [[Entry(text, "stub", height), *group[0]], *group[1:]]
    return rows


def _outline_stubs(chance: Chance, n_rows: int) -> list[list[Entry]]:
    """One column, in which indents or rows of their own show the levels."""
    parent: Role = chance.choice(["item", "item", "section"])
    lead, indent = chance.choice(["", "", "□ ", "○ ", "▪ "]), chance.choice(["  ", " - ", "  ·"])
    rows = []
    for height in parts(chance, n_rows, [2, 3, 4, 6]):
        title, *children = names(chance, height)
        rows.append([Entry(lead + title, parent if children else "item", total=bool(children))])
        rows += [[Entry(indent + child, "item")] for child in children]
    return rows


def _body_row(
    chance: Chance, stubs: list[Entry], sources: list[Source], note_share: float, pair: str
) -> list[Entry]:
    last = stubs[-1]
    if last.role == "section":
        return [replace(last, col_span=1 + len(sources))]
    row = [*stubs[:-1], replace(last, note=note_mark(chance, note_share))]
    for source in sources:
        text = source()
        if pair and text[-1:].isdigit():
            text += pair.format(chance.uniform(0, 100))
        note = note_mark(chance, note_share / 4) if text[-1:].isdigit() else ""
        row.append(Entry(text, "number", note=note, total=last.total))
    return row


def figures_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    n_cols = round(chance.triangular(1, most_cols, most_cols / 4))
    note_share = chance.weighted({0.0: 3, 0.15: 1})
    header = _header(chance, n_cols, chance.weighted({1: 4, 2: 5, 3: 1.5}), note_share)
    depth = chance.weighted({1: 6, 2: 3, 3: 0.8})
    outline = depth == 1 and chance.happens(0.4)
    stubs = _outline_stubs(chance, n_rows) if outline else _stubs(chance, n_rows, depth)
    if chance.happens(0.45):
        total = [Entry(chance.word("totals"), "stub", 1, depth, total=True)]
        stubs.insert(chance.choice([0, len(stubs)]), total)

    signs = chance.weighted(SIGNS)
    kinds = [numbers(chance, signs) for _ in range(chance.choice([1, 2, 3, n_cols]))]
    sources = [kinds[col % len(kinds)] for col in range(n_cols)]
    pair = chance.weighted({"": 14, "\n({:.1f})": 1, " ({:.1f}%)": 0.5})
    body = [_body_row(chance, row, sources, note_share, pair) for row in stubs]

    corner = Entry(chance.word("corners") if chance.happens(0.85) else "", "head")
    if chance.happens(0.12):
        corner = Entry(f"{chance.choice(['연도', '구분'])}\n{chance.word('corners')}", "corner")
    starts = list(accumulate((head.col_span for head in header[0][:-1]), initial=depth))
    groups = starts if len(header) > 1 and chance.happens(0.4) else []
    header[0] = [replace(corner, row_span=len(header), col_span=depth), *header[0]]
    return pruned(Sheet(header + body, len(header), stub_cols=depth, group_cols=groups))


def strip_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """A row or two of figures under their headers, often with no stub."""
    n_cols = chance.randint(2, max(most_cols * 2 // 3, 2))
    header = _header(chance, n_cols, chance.weighted({1: 4, 2: 1}), 0.0)
    source = numbers(chance, chance.weighted(SIGNS))
    body = [[Entry(source(), "word") for _ in range(n_cols)] for _ in range(chance.randint(1, 2))]
    if has_stub := chance.happens(0.5):
        header[0] = [Entry(chance.word("corners"), "head", len(header)), *header[0]]
        body = [[Entry(chance.word("measures"), "stub"), *row] for row in body]
    return pruned(Sheet(header + body, len(header), stub_cols=has_stub))


def folded_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """A narrow list, set in two or three parts side by side."""
    n_parts = chance.randint(2, 3) if most_cols > 9 else 2
    heads = [chance.word("corners"), *chance.words("measures", chance.randint(1, 2))]
    sources = [numbers(chance, ("△", "")) for _ in heads[1:]]
    items = [
        [Entry(name, "stub"), *(Entry(source(), "number") for source in sources)]
        for name in names(chance, n_rows * n_parts)
    ]
    rows = [list(chain(*items[row::n_rows])) for row in range(n_rows)]
    groups = range(0, len(heads) * n_parts, len(heads))
    return Sheet([entries("head", *heads) * n_parts, *rows], header_rows=1, group_cols=groups)


# MERGED synth.varied.budgets
# Budgets and accounts, whose totals and changes follow from their amounts.


STUB_COLS = 2


class _Amounts(NamedTuple):
    before: float
    after: float


def _sum(amounts: list[_Amounts]) -> _Amounts:
    return _Amounts(sum(each.before for each in amounts), sum(each.after for each in amounts))


class _Columns:
    """Two amounts, the change between them, its rate, and perhaps a remark."""

    def __init__(self, chance: Chance) -> None:
        self._chance = chance
        self._signs = chance.weighted(SIGNS) if chance.happens(0.3) else ("△", "")
        self._decimals = chance.weighted({0: 4, 1: 1})
        self._digits = chance.uniform(1.5, 3) if self._decimals else chance.uniform(2, 8)
        self._rate = chance.choice(["{}", "{}", "{}%", "({})"])
        self._remarks = chance.happens(0.25)

    def header(self) -> list[list[Entry]]:
        chance = self._chance
        year = chance.randint(2012, 2030)
        pattern = chance.choice(["{0}년", "’{1}년", "’{1}", "{0}년도", "{0}"])
        years = [pattern.format(each, each % 100) for each in (year, year + 1)]
        kinds = chance.word("budget_stages").split("|")
        tags = ("(A)", "(B)", "(B-A)") if chance.happens(0.6) else ("", "", "")
        gap = chance.choice(["\n", "\n", " "])
        amounts = [f"{years[i]}{gap}{kinds[i]}{tags[i]}" for i in (0, 1)]
        changes = [f"증감{gap}{tags[2]}".strip(), chance.choice(["증감률", "%", "증가율(%)"])]
        corner = Entry(chance.word("corners"), "head", 1, STUB_COLS)
        remarks = entries("head", chance.choice(["비고", "주요 내용"])) * self._remarks
        if chance.happens(0.5):
            return [[corner, *entries("head", *amounts, *changes), *remarks]]
        tall = [
            replace(each, row_span=2) for each in (corner, *entries("head", *amounts), *remarks)
        ]
        change = Entry(chance.choice(["증감", "전년 대비", "증 △감"]), "head", 1, 2)
        return [[*tall[:3], change, *tall[3:]], entries("head", "금액", changes[1])]

    def draw(self) -> _Amounts:
        chance = self._chance
        before = 10 ** (self._digits + chance.uniform(-1.5, 0))
        after = before * (1 if chance.happens(0.1) else chance.lognormvariate(0, 0.3))
        before *= not chance.happens(0.06)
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
            remark = "" if total or self._chance.happens(0.3) else self._chance.bullets(1)
            row.append(replace(prose_entry(self._chance, remark), total=total))
        return row


def _budgets_stubs(style: str, parent: str, children: list[str]) -> list[list[Entry]]:
    """For a group's total, then for each of its items."""
    if style == "merged":
        first = [Entry(parent, "stub", len(children) + 1), Entry("소계", "stub", total=True)]
        return [first, *([Entry(child, "stub")] for child in children)]
    if style == "indented":
        rows = [[Entry(f"  ◦ {child}", "item", 1, STUB_COLS)] for child in children]
        return [[Entry(parent, "item", 1, STUB_COLS, total=True)], *rows]
    # The parent's cell seems to reach down beside its items, in the shape of a Γ.
    rows = [[Entry(child, "item")] for child in children]
    rows[0].insert(0, Entry("", "stub", len(children), open_sides=("top",), total=True))
    return [[Entry(parent, "item", 1, STUB_COLS, total=True, open_sides=("bottom",))], *rows]


def budget_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    columns = _Columns(chance)
    style = chance.choice(["merged", "indented", "bracketed"])
    numbering = chance.choice(["", "", "{}. ", "□ ", "【{}】 "]) * (style != "merged")
    body, totals = [], []
    for number, height in enumerate(parts(chance, n_rows, [1, 2, 2, 3, 5]), 1):
        parent = numbering.format(number) + chance.word("budget_lines")
        children = [chance.choice([chance.topic(), chance.word("accounts")]) for _ in range(height)]
        amounts = [columns.draw() for _ in children]
        totals.append(_sum(amounts))
        figures = [columns.cells(totals[-1], total=True), *map(columns.cells, amounts)]
        stubs = _budgets_stubs(style, parent, children)
        body += [stub + row for stub, row in zip(stubs, figures, strict=True)]
    total = Entry(chance.word("totals"), "stub", 1, STUB_COLS, total=True)
    body.insert(chance.choice([0, 0, len(body)]), [total, *columns.cells(_sum(totals), total=True)])
    header = columns.header()
    return pruned(Sheet(header + body, len(header), STUB_COLS))


# MERGED synth.varied.series
# Indicators over time, as statistical releases print them: dense, with few rules.


SERIES_STUB_COLS = 2
# How a period is written, and how many make a year.
QUARTERS, MONTHS = ("{}/4", 4), ("{}월", 12)


class _Series:
    """Draws the rows of one table."""

    def __init__(self, chance: Chance, n_cols: int) -> None:
        self._chance = chance
        self._n_cols = n_cols
        self._minus = "-" if chance.happens(0.6) else chance.weighted(SIGNS)[0]
        self._missing = chance.choice(["..", "··", "-", "…", ""])
        self._note_share = chance.choice([0.0, 0.2, 0.6])
        self._unit_share = chance.choice([0.0, 0.0, 0.8])
        self._bullet = chance.choice(["▪", "• ", "- ", "◦", "", ""])

    def stub(self, name: str, col_span: int = SERIES_STUB_COLS, row_span: int = 1) -> Entry:
        chance = self._chance
        note = note_mark(chance, self._note_share) + note_mark(chance, self._note_share / 4)
        aside = f"({chance.word('series_units')})" * chance.happens(self._unit_share)
        return Entry(name, "item", row_span, col_span, note, aside=aside)

    def figures(self, pattern: str = "{}") -> list[Entry]:
        """Each is near the one before. The latest may not be out yet."""
        chance = self._chance
        decimals, level, step = chance.weighted(
            {(1, 0, 3): 6, (1, 0, 15): 2, (1, 60, 4): 2, (2, 3, 0.2): 2, (0, 2500, 90): 2}
        )
        value, row = level * chance.uniform(0.4, 1.6), []
        for _ in range(self._n_cols):
            value = (value if level else value / 2) + chance.gauss(0, step)
            text = pattern.format(figure(value, decimals, self._minus))
            row.append(Entry(text, "number", note=note_mark(chance, self._note_share / 20)))
        late = min(chance.weighted({0: 8, 1: 2, 3: 1}), self._n_cols - 1)
        return row[: len(row) - late] + [Entry(self._missing, "number")] * late

    def block(self, height: int, paired: bool) -> list[list[Entry]]:
        """An indicator and its parts."""
        chance = self._chance
        name = chance.word("indicators", "indicators", "industries", "nouns")
        kind = chance.choice(["countries", "industries", "goods", "indicators"])
        children = [chance.spaced(child, 0.3) for child in chance.words(kind, height)]
        if paired and height <= 2:
            first = [self.stub(name, row_span=2), *self.figures()]
            return [first, self.figures(chance.choice(["({})", "({})", "<{}>"]))]
        if height > 1 and chance.happens(0.3):
            rows = [[self.stub(child, 1), *self.figures()] for child in children]
            return [[self.stub(name, 1, height), *rows[0]], *rows[1:]]
        is_heading = height > 1 and chance.happens(0.2)
        blanks = [Entry("", "number")] * self._n_cols
        rows = [[self.stub(name), *(blanks if is_heading else self.figures())]]
        for child in children[1:]:
            text = f"    ({child})" if chance.happens(0.25) else f"  {self._bullet}{child}"
            rows.append([self.stub(text), *self.figures()])
        return rows


def _periods(chance: Chance, count: int, pattern: str, per_year: int) -> list[tuple[int, str]]:
    """Each with its year."""
    first = chance.randint(10, 29) * per_year + chance.randrange(per_year)
    steps = (divmod(first + step, per_year) for step in range(count))
    return [(year, pattern.format(period + 1)) for year, period in steps]


def _series_header(chance: Chance, widths: list[int]) -> list[list[Entry]]:
    """The year goes before a period where it changes, or else in a row above."""
    cycles = [QUARTERS, MONTHS][-len(widths) :]
    periods = [p for n, c in zip(widths, cycles, strict=True) for p in _periods(chance, n, *c)]
    starts = [i for i, (year, _) in enumerate(periods) if not i or year != periods[i - 1][0]]
    corner = Entry(chance.word("corners") * chance.happens(0.3), "head", 1, SERIES_STUB_COLS)
    if chance.happens(0.65):
        lead = chance.choice(["{}.", "’{}.", "20{}."])
        names = (lead.format(y) * (i in starts) + name for i, (y, name) in enumerate(periods))
        return [[corner, *(Entry(name, "head") for name in names)]]
    years = [
        Entry(f"20{periods[start][0]}", "head", 1, end - start)
        for start, end in zip(starts, [*starts[1:], len(periods)], strict=True)
    ]
    return [[replace(corner, row_span=2), *years], [Entry(name, "head") for _, name in periods]]


def series_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    n_cols = chance.randint(4, max(most_cols - 3, 4))
    quarters = chance.randint(2, n_cols - 2) if chance.happens(0.6) else 0
    header = _series_header(chance, [quarters, n_cols - quarters] if quarters else [n_cols])
    series, paired = _Series(chance, n_cols), chance.happens(0.25)
    heights = parts(chance, n_rows + 3, [1, 1, 2, 3, 4, 6])
    body = [row for height in heights for row in series.block(height, paired)]
    groups = [SERIES_STUB_COLS + quarters] * (quarters > 0)
    return pruned(Sheet(header + body, len(header), SERIES_STUB_COLS, group_cols=groups))


def chronicle_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """A row for each year, then for each month."""
    heads = chance.words("measures", chance.randint(3, max(most_cols * 2 // 3, 3)))
    first = chance.randint(2005, 2022)
    names = [str(first + step) for step in range(chance.randint(2, 6))]
    for index, (year, month) in enumerate(_periods(chance, n_rows, "{}", 12)):
        names.append(f"20{year}. {month:>2}" if not index or month == "1" else month)
    series = _Series(chance, len(names))
    columns = [series.figures() for _ in heads]
    rows = [[Entry(name, "number"), *row] for name, *row in zip(names, *columns, strict=True)]
    return Sheet([[Entry(name, "head") for name in ("", *heads)], *rows], 1, stub_cols=1)
