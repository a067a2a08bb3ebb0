"""Indicators over time, as statistical releases print them: dense, with few rules."""

from dataclasses import replace

from hwpgt.synth.papers.sheet import Entry, Sheet, figure, pruned
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.figures import parts
from hwpgt.synth.varied.values import SIGNS, note_mark

STUB_COLS = 2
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

    def stub(self, name: str, col_span: int = STUB_COLS, row_span: int = 1) -> Entry:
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


def _header(chance: Chance, widths: list[int]) -> list[list[Entry]]:
    """The year goes before a period where it changes, or else in a row above."""
    cycles = [QUARTERS, MONTHS][-len(widths) :]
    periods = [p for n, c in zip(widths, cycles, strict=True) for p in _periods(chance, n, *c)]
    starts = [i for i, (year, _) in enumerate(periods) if not i or year != periods[i - 1][0]]
    corner = Entry(chance.word("corners") * chance.happens(0.3), "head", 1, STUB_COLS)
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
    header = _header(chance, [quarters, n_cols - quarters] if quarters else [n_cols])
    series, paired = _Series(chance, n_cols), chance.happens(0.25)
    heights = parts(chance, n_rows + 3, [1, 1, 2, 3, 4, 6])
    body = [row for height in heights for row in series.block(height, paired)]
    groups = [STUB_COLS + quarters] * (quarters > 0)
    return pruned(Sheet(header + body, len(header), STUB_COLS, group_cols=groups))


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
