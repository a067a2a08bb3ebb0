"""The one source of synthetic text: words, phrases, numbers, dates and named fields.

Random documents, the tables that both models train on, and the recogniser's lines all use it.
"""

import tomllib
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.resources import files
from itertools import count
from random import Random
from typing import TypeVar

from hwpgt.synth.table_spec import Entry, Role, figure

T = TypeVar("T")

Source = Callable[[], str]
"""A source gives the values of one column, which are all written alike."""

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
"""Each pair is a way to write minus and plus, with its weight."""
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮"
_SEQUENCES = (CIRCLED, "➊➋➌➍➎➏➐➑➒➓", "가나다라마바사아자차", "ⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩ")
_DATE_PATTERNS = (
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
    "{m:02}:{d:02}~{hour:02}:00",
    "'{yy:02}.{m}월",
    "'{yy:02}년",
    "'{yy:02}.{m}.{d}.({weekday})",
    "'{yy:02}~'{later_yy:02}",
    "{y}.{quarter}/4",
)
_PERIOD_PATTERNS = (
    ((1990, 2025), 9999, ["{}", "{}년", "{}년도", "FY{}"]),
    ((10, 25), 99, ["’{}", "’{}년", "’{}년말", "'{}", "'{}년"]),
    ((1, 12), 12, ["{}월", "25.{}월", "{}월말", "2024.{:02}", "2025년\n{}월"]),
    ((2015, 2028), 9999, ["{}", "{}년", "{}.12", "{}년 말"]),
    ((1, 1), 4, ["{}/4", "{}분기", "Q{}", "{}차"]),
)
_NUMBER_PATTERNS = {
    "({})": 3, "{}%": 3, "{}UNIT": 5, "{} UNIT": 1.2, "({}UNIT)": 0.6, "<{}>": 0.4, "[{}]": 0.4,
    "₩{}": 0.4, "${}": 0.3, "±{}": 0.3,
}  # fmt: skip


# Words and phrases


@cache
def _word_lists() -> dict[str, list[str]]:
    listed = tomllib.loads(files("hwpgt.synth").joinpath("words.toml").read_text("utf-8"))
    return {kind: [w.replace("_", " ") for w in words.split()] for kind, words in listed.items()}


def numbered(bullet: str, index: int) -> str:
    """Returns the marker of a later item in the list that starts with `bullet`."""
    if bullet[0] == "1":
        return f"{index + 1}{bullet[1:]}"
    sequence = next((each for each in _SEQUENCES if each[0] == bullet[0]), bullet[0])
    return sequence[index % len(sequence)] + bullet[1:]


class Rng(Random):
    """Samples Korean words and phrases as well as numbers. A `kind` is a list in words.toml."""

    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def word(self, *kinds: str) -> str:
        return self.choice(_word_lists()[self.choice(kinds)])

    def words(self, kind: str, count: int) -> list[str]:
        """Samples words that repeat only once the list is used up."""
        listed = _word_lists()[kind]
        drawn = self.sample(listed, min(count, len(listed)))
        return [drawn[index % len(drawn)] for index in range(count)]

    def place(self) -> str:
        return "".join(self.words("syllables", 2)) + self.choice("시군구읍면동리")

    def office(self) -> str:
        return self.word("subjects") + self.word("offices")

    def body(self) -> str:
        """Samples the name of a firm or a public body."""
        name = self.choice([self.word("subjects"), self.place()[:-1], self.word("loanwords")])
        return self.word("body_patterns").format(name)

    def person(self) -> str:
        return self.word("surnames") + "".join(self.words("given_names", 2))

    def digits(self, count: int) -> str:
        return "".join(self.choices("0123456789", k=count))

    def phone(self) -> str:
        """No real number has the exchange 000, or any other that starts with 0."""
        return f"{self.word('area_codes')}-0{self.digits(2)}-{self.digits(4)}"

    def code(self) -> str:
        return f"{self.choice('ABCDEFGHKMPRSTX')}{self.randint(1, 99):02}-{self.digits(4)}"

    def unit_line(self) -> str:
        pattern = self.weighted({"(단위: {})": 4, "(단위 : {})": 4, "({})": 2, "[단위: {}]": 0.5})
        return pattern.format(self.word("units"))

    def check_boxes(self, count: int, ticked_share: float) -> str:
        empty, ticked = self.choice([("□", "■"), ("□", "☑"), ("[  ]", "[√]"), ("○", "●")])
        options = self.words(self.choice(["statuses", "subjects"]), count)
        boxes = (f"{ticked if self.happens(ticked_share) else empty} {o}" for o in options)
        return (" " * self.randint(2, 5)).join(boxes)

    def english(self, most: int) -> str:
        return " ".join(self.words("english", self.randint(1, most)))

    def topic(self) -> str:
        subject = self.word("latin" if self.happens(0.1) else "subjects")
        return subject + self.choice([" ", " ", ""]) + self.word("actions")

    def project(self) -> str:
        before = [self.word("qualifiers")] * self.happens(0.4)
        after = [self.word("things")] * self.happens(0.6)
        aside = f"({self.word('latin', 'hanja', 'statuses')})" * self.happens(0.12)
        return " ".join([*before, self.topic(), *after]) + aside

    def sentence(self) -> str:
        parts = [self.word("clauses")] * self.happens(0.6)
        if self.happens(0.15):
            parts.append(f"「{self.topic()}법」 제{self.randint(2, 60)}조에 따른")
        if self.happens(0.5):
            parts.append(self.project() + self.choice([",", " 및", " 등"]))
        parts.append(self.project())
        if self.happens(0.3):
            parts.append(f"({self.randint(1, 2500):,}{self.word('counters')})")
        if self.happens(0.3):
            parts.insert(0, self.word("subjects", "nouns") + self.word("particles"))
        return " ".join([*parts, self.word("endings")])

    def phrase(self) -> str:
        """Samples a string of nouns, as headings and short items are written."""
        words = [self.word("nouns", "nouns", "subjects", "loanwords") for _ in range(3)]
        joint = self.weighted({" ": 8, "·": 1, ", ": 1, " 및 ": 2, "": 1, "/": 0.3})
        return joint.join(words[: self.randint(1, 3)]) + f" {self.word('actions', 'nouns')}"

    def quantity(self) -> str:
        amount = self.choice([self.randint(1, 30), self.randint(1, 99) * 10 ** self.randint(0, 3)])
        bound = self.weighted({"": 5, " 이상": 1, " 이하": 1, " 미만": 1, " 이내": 1, " 초과": 0.4})
        return f"{amount:,}{self.word('counters')}{bound}"

    def bullets(self, most: int) -> str:
        bullet, lines = self.word("bullets"), []
        for number in range(self.randint(1, most)):
            lead = f"({self.word('nouns')}) " * self.happens(0.12)
            line = self.choice([self.sentence, self.project, self.phrase])()
            lines.append(f"{numbered(bullet, number)} {lead}{line}")
            if most > 1 and self.happens(0.2):
                lines.append(f"  {self.choice('-*·→')} {self.phrase()}: {self.quantity()}")
        return "\n".join(lines)

    def spaced(self, label: str, probability: float) -> str:
        """Authors pad short labels with spaces, to the width of their neighbours."""
        if not (2 <= len(label) <= 4 and label.isalpha() and self.happens(probability)):
            return label
        return (" " * self.randint(1, 4 if len(label) == 2 else 1)).join(label)

    def footnotes(self) -> str:
        lead = self.choice(["주: ", "주 : ", "", "※ ", "* "])
        count = self.randint(1, 4) if lead[:1] in ("주", "") else 0
        notes = [f"{n + 1}) {self.choice([self.phrase, self.sentence])()}" for n in range(count)]
        source = f"\n자료: {self.body()}" * self.happens(0.3)
        return lead + (self.choice(["\n     ", "   "]).join(notes) or self.sentence()) + source


# A column's values, which are all written alike


def numbers(rng: Rng, signs: tuple[str, str], dressed_share: float = 0.17) -> Source:
    """In `dressed_share` of columns, the numbers have brackets, a unit or a currency."""
    decimals = rng.weighted({0: 10, 1: 7, 2: 2, 3: 0.5})
    is_small = rng.happens(0.75 if decimals else 0.25)
    digits = rng.uniform(0.3, 3) if is_small else rng.triangular(0.8, 10, 3.5)
    negative_share = rng.weighted({0.0: 5, 0.15: 2, 0.5: 3})
    minus, plus = signs[0], signs[1] if negative_share else ""
    pattern = "{}"
    if rng.happens(dressed_share):
        pattern = rng.weighted(_NUMBER_PATTERNS).replace("UNIT", rng.word("counters"))
    gap_share = rng.weighted({0.0: 6, 0.08: 3, 0.4: 1})
    gap = rng.weighted({"-": 6, "": 3, "0": 1, "…": 0.3, "..": 0.5, "순증": 0.3})
    separator = "," if rng.happens(0.9) else ""
    kept_digits = rng.randint(1, 3) if rng.happens(0.2) else 12

    def value() -> str:
        if rng.happens(gap_share):
            return gap
        size = float(f"{10 ** (digits + rng.uniform(-1.3, 0.3)):.{kept_digits}g}")
        signed = -size if rng.happens(negative_share) else size
        return pattern.format(figure(signed, decimals, minus, plus).replace(",", separator))

    return value


def rates(rng: Rng, signs: tuple[str, str], bracketed_share: float = 1.0) -> Source:
    """Samples shares or growth rates."""
    decimals, negative_share = rng.weighted({1: 8, 2: 1, 0: 1}), rng.choice([0, 0.3, 0.5, 0.7])
    pattern = "{}"
    if rng.happens(bracketed_share):
        pattern = rng.weighted({"({})": 9, "({}%)": 2, "[{}]": 0.6, "<{}>": 0.6})

    def value() -> str:
        size = 10 ** rng.triangular(-1, 2.7, 1.1)
        signed = -size if rng.happens(negative_share) else size
        return pattern.format(figure(signed, decimals, *signs))

    return value


def _dates(rng: Rng) -> Source:
    pattern = rng.choice(_DATE_PATTERNS)

    def value() -> str:
        year = rng.randint(1985, 2035)
        return pattern.format(
            y=year,
            yy=year % 100,
            later=year + rng.randint(1, 5),
            later_yy=(year + rng.randint(1, 9)) % 100,
            quarter=rng.randint(1, 4),
            m=rng.randint(1, 12),
            d=rng.randint(1, 31),
            weekday=rng.choice("월화수목금토일"),
            hour=rng.randint(8, 18),
            minute=rng.randrange(10, 60, 10),
        )

    return value


def serials(rng: Rng) -> Source:
    pattern = rng.weighted({"{}": 8, "{:02}": 1, "{}.": 1, "1-{}": 1, "제{}호": 0.5})
    numbers = count(1)
    if rng.happens(0.08):
        return lambda: CIRCLED[(next(numbers) - 1) % len(CIRCLED)]
    return lambda: pattern.format(next(numbers))


def periods(rng: Rng, n: int) -> list[str]:
    firsts, cycle, patterns = rng.choice(_PERIOD_PATTERNS)
    first, pattern = rng.randint(*firsts), rng.choice(patterns)
    return [pattern.format((first + step - 1) % cycle + 1) for step in range(n)]


def note_mark(rng: Rng, probability: float) -> str:
    if not rng.happens(probability):
        return ""
    number = round(rng.triangular(0.6, 9.4, 0.6))
    marks = {"{})": 12, "*": 2, "**": 0.7, "p": 2, "e)": 0.5, "주{})": 1, "{}){})": 0.7, "{}": 0.7}
    return rng.weighted(marks).format(number, number % 9 + 1)


# Single texts, which belong to no column


def amount(rng: Rng) -> str:
    """Samples a number. Signs, units and brackets are commoner here than in tables."""
    source, text = numbers(rng, rng.weighted(SIGNS), 0.35), ""
    while not any(map(str.isdigit, text)):
        text = source()
    if text[0].isdigit() and rng.happens(0.2):
        return rng.choice(["△", "△", "△", *rng.weighted(SIGNS)]) + text
    return text + (rng.choice(["", " "]) + rate(rng, 1)) * rng.happens(0.05)


def rate(rng: Rng, bracketed_share: float = 0.45) -> str:
    return rates(rng, rng.weighted(SIGNS) if rng.happens(0.6) else ("△", ""), bracketed_share)()


def date_or_code(rng: Rng) -> str:
    low, high = sorted(rng.sample(range(1, 32), 2))
    others = [
        f"{low}~{high}{rng.word('counters')}",
        f"{rng.word('area_codes')}-{rng.digits(rng.randint(3, 4))}-{rng.digits(4)}",
        f"({rng.choice('ABCD')}{rng.choice('-/+=×')}{rng.choice('ABCD')})",
        rng.choice(periods(rng, 4)).replace("\n", " "),
        rng.code(),
    ]
    return _dates(rng)() if rng.happens(0.65) else rng.choice(others)


def lone_symbol(rng: Rng) -> str:
    return rng.word("marks", "placeholders", "placeholders")


def wording(rng: Rng) -> str:
    """Samples one line of what a cell may say."""
    makers: list[Source] = [
        lambda: field(rng)[1]().text,
        lambda: rng.word("labels", "measures", "accounts", "indicators", "goods", "totals"),
        lambda: rng.choice([rng.unit_line(), rng.word("blanks"), rng.check_boxes(2, 0.3)]),
        lambda: rng.bullets(1),
    ]
    return " ".join(rng.choices(makers, [4, 3, 1, 2])[0]().split()) or rng.phrase()


# The columns of lists and the fields of forms


def prose_entry(rng: Rng, text: str) -> Entry:
    """Now and then a word or two stand out, or a remark follows in smaller type."""
    words = text.split(" ")
    start = rng.randrange(len(words))
    stress = " ".join(words[start : start + rng.randint(1, 3)]) * rng.happens(0.25)
    aside = f"({rng.phrase()})" if text and rng.happens(0.12) else ""
    return Entry(text, "prose", stress=stress, aside=aside)


def field(rng: Rng) -> tuple[str, Callable[[], Entry]]:
    """Samples a field's name, and the source of its values."""
    names, role, source = rng.choice(_kinds(rng))

    def value() -> Entry:
        return prose_entry(rng, source()) if role == "prose" else Entry(source(), role)

    return rng.choice(names.split("|")), value


def _kinds(rng: Rng) -> list[tuple[str, Role, Source]]:
    def sometimes(source: Source) -> Source:
        return lambda: source() if rng.happens(0.3) else ""

    def address() -> str:
        road = "".join(rng.words("syllables", 2))
        return f"{rng.word('regions')} {rng.place()} {road}로 {rng.randint(1, 400)}"

    def mailbox() -> str:
        return f"{rng.word('english')}{rng.digits(rng.randint(0, 4))}@example.kr"

    def won() -> str:
        hundred_millions = f"{rng.randint(1, 90)}억" * rng.happens(0.5)
        return f"{hundred_millions}{rng.randint(1, 9)}{rng.choice(['천', '백', '0'])}만원"

    def two_lines() -> str:
        return f"{rng.body()}\n({rng.office()})"

    def listing() -> str:
        return ", ".join(rng.words(rng.choice(["goods", "nouns"]), rng.randint(2, 6)))

    def stack() -> str:
        return "\n".join(rng.words(rng.choice(["goods", "nouns"]), rng.randint(1, 4)))

    day, amounts = _dates(rng), numbers(rng, (rng.choice("△-"), ""))
    days = (lambda: f"{day()} ~ {day()}") if rng.happens(0.2) else day
    text_role: Role = rng.choice(["prose", "word"])
    return [
        ("사업명|과제명|세부 사업|건명", text_role, rng.project),
        ("항목|명칭|종류|업무|제목", text_role, rng.phrase),
        ("주요 내용|추진 계획|사유|설명", "prose", rng.sentence),
        ("세부 내용|지원 내용|역할|조치 사항", "prose", lambda: rng.bullets(2)),
        ("품목|대상|제출 서류|범위", text_role, listing),
        ("구성|산출물|품명", text_role, stack),
        ("해당 여부|확인|동의 여부", "word", partial(rng.check_boxes, 2, 0.3)),
        ("담당 부서|부서명|소관", "word", rng.office),
        ("기관명|업체명|상호|주관 기관|소속", "word", rng.choice([rng.body, two_lines])),
        ("지역|위치|대상지", "word", rng.place),
        ("소재지|주소", "prose", address),
        ("일자|기간|일시|시행일", "word", days),
        ("금액|사업비|예산액|단가(원)", "number", amounts),
        ("수량|규모|인원|실적", "number", amounts),
        ("기준|한도|요건|목표", "word", rng.quantity),
        ("과태료|지원액|수수료|매출액", "word", won),
        ("상태|결과|등급", "word", lambda: rng.word("statuses")),
        ("성명|대표자|이름", "word", rng.person),
        ("담당자|위원", "word", lambda: f"{rng.word('surnames')}○○ {rng.word('ranks')}"),
        ("연락처|전화|전화번호", "word", rng.phone),
        ("전자우편|이메일|E-mail", "word", mailbox),
        ("코드|관리번호|ID", "word", rng.code),
        ("영문명|Name|Description", text_role, lambda: rng.english(5).capitalize()),
        ("분야|Type|규격", "word", lambda: rng.word("latin", "subjects", "loanwords", "hanja")),
        ("비고|비 고|참고", "word", sometimes(lambda: rng.word("statuses", "latin"))),
    ]
