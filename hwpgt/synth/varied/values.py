"""Sources of a column's values. The values of one source are written alike."""

from collections.abc import Callable
from itertools import count

from hwpgt.synth.papers.sheet import figure
from hwpgt.synth.varied.chance import Chance

Source = Callable[[], str]

SIGNS = {
    ("△", ""): 10,
    ("-", ""): 9,
    ("△ ", ""): 1,
    ("▲", ""): 1,
    ("▽", "▲"): 1,
    ("▼", "▲"): 1,
    ("▽", "△"): 0.5,
    ("-", "+"): 1,
    ("△", "+"): 1,
    ("−", ""): 0.5,
}
"""How a paper writes minus and plus."""
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮"
DATE_PATTERNS = (
    "{y}. {m}. {d}.",
    "{y}.{m:02}.{d:02}",
    "{y}-{m:02}-{d:02}",
    "’{yy:02}.{m}.{d}.",
    "{y}년 {m}월",
    "{m}.{d}.({weekday})",
    "’{yy:02}.{m}월",
    "{m}월 {d}일",
    "{y}/{m:02}/{d:02}",
    "{y}~{later}",
    "{hour:02}:00~{hour:02}:{minute}",
)


def numbers(chance: Chance, signs: tuple[str, str]) -> Source:
    decimals = chance.weighted({0: 10, 1: 8, 2: 2, 3: 0.3})
    digits = chance.uniform(0.3, 3) if decimals else chance.triangular(0.8, 9, 3)
    negative_share = chance.weighted({0.0: 5, 0.15: 2, 0.5: 3})
    minus, plus = signs[0], signs[1] if negative_share else ""
    pattern = chance.weighted(
        {"{}": 30, "({})": 1.5, "{}%": 2, "{}" + chance.word("counters"): 2, "<{}>": 0.3}
    )
    gap_share = chance.weighted({0.0: 6, 0.08: 3, 0.4: 1})
    gap = chance.weighted({"-": 6, "": 3, "0": 1, "…": 0.3, "..": 0.5, "순증": 0.3})
    separator = "," if chance.happens(0.93) else ""

    def value() -> str:
        if chance.happens(gap_share):
            return gap
        size = 10 ** (digits + chance.uniform(-1.3, 0.3))
        signed = -size if chance.happens(negative_share) else size
        return pattern.format(figure(signed, decimals, minus, plus).replace(",", separator))

    return value


def dates(chance: Chance) -> Source:
    pattern = chance.choice(DATE_PATTERNS)

    def value() -> str:
        year = chance.randint(1995, 2030)
        return pattern.format(
            y=year,
            yy=year % 100,
            later=year + chance.randint(1, 5),
            m=chance.randint(1, 12),
            d=chance.randint(1, 28),
            weekday=chance.choice("월화수목금토일"),
            hour=chance.randint(8, 18),
            minute=chance.randrange(10, 60, 10),
        )

    return value


def serials(chance: Chance) -> Source:
    pattern = chance.weighted({"{}": 8, "{:02}": 1, "{}.": 1, "1-{}": 1, "제{}호": 0.5})
    numbers = count(1)
    if chance.happens(0.08):
        return lambda: CIRCLED[(next(numbers) - 1) % len(CIRCLED)]
    return lambda: pattern.format(next(numbers))


def periods(chance: Chance, n: int) -> list[str]:
    first, cycle, patterns = chance.choice(
        [
            (chance.randint(1990, 2025), 9999, ["{}", "{}년", "{}년도", "FY{}"]),
            (chance.randint(10, 25), 99, ["’{}", "’{}년", "’{}년말"]),
            (chance.randint(1, 12), 12, ["{}월", "25.{}월", "{}월말"]),
            (chance.randint(2015, 2028), 9999, ["{}", "{}년", "{}.12", "{}년 말"]),
            (1, 4, ["{}/4", "{}분기", "Q{}", "{}차"]),
        ]
    )
    pattern = chance.choice(patterns)
    return [pattern.format((first + step - 1) % cycle + 1) for step in range(n)]


def note_mark(chance: Chance, probability: float) -> str:
    marks = {"1)": 5, "2)": 4, "3)": 2, "4)": 1, "6)": 0.5, "*": 2, "**": 0.5, "p": 2, "e)": 0.5}
    return chance.weighted(marks) if chance.happens(probability) else ""
