"""Budgets and accounts, whose totals and changes follow from their amounts."""

from dataclasses import replace
from typing import NamedTuple

from hwpgt.synth.papers.sheet import Entry, Sheet, entries, figure, pruned
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.fields import prose_entry
from hwpgt.synth.varied.figures import parts
from hwpgt.synth.varied.values import SIGNS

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


def _stubs(style: str, parent: str, children: list[str]) -> list[list[Entry]]:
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
        stubs = _stubs(style, parent, children)
        body += [stub + row for stub, row in zip(stubs, figures, strict=True)]
    total = Entry(chance.word("totals"), "stub", 1, STUB_COLS, total=True)
    body.insert(chance.choice([0, 0, len(body)]), [total, *columns.cells(_sum(totals), total=True)])
    header = columns.header()
    return pruned(Sheet(header + body, len(header), STUB_COLS))
