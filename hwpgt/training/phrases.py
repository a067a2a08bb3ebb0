"""Made-up cell texts: real wording, numbers as fiscal tables write them, and rare characters."""

# ruff: noqa: SIM905
import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from hwpgt.parsers.neural.alphabet import ASCII, HANGUL, HANJA, RAISABLE, SYMBOLS

_SIGNS = ("△",) * 12 + ("-",) * 4 + ("△ ", "△ ", "▲", "▲", "▽", "▼", "+", "+", "±", "₩", "$")
_UNITS = tuple(
    "% % % % %p 원 원 천원 백만원 억원 조원 만원 명 명 건 개 개소 회 년 월 일 세 호 점 배 대 "
    "시간 분 ㎡ ㎡ ㎥ ㎢ ㎞ ㎏ ㎜ ㎝ "
    "ℓ ℃ kg km m ha t g cm mm kW MW kWh GB p bp 톤 가구 달러 위 차 분기".split()
)
_LATIN_WORDS = tuple(
    "the of and for in to with by on total rate index data service system project "
    "program Korea Seoul National Office Center Information Management Development "
    "International University Technology Policy Global Digital Smart Energy Health "
    "Bank Quality will value file all fill GDP OECD R&D AI ICT IT CEO TF MOU ESG SOC "
    "EU US UN IMF WTO FTA KS ISO PC TV SW DB API CCTV No. E-mail FAX TEL www.go.kr "
    "http:// @korea.kr .or.kr Co., Ltd. K- A B C D O X N/A Q1 e-".split()
)
_BULLETS = "○○○□□□■●△▲▽▼※※··--*①②③④⑤◦ㅇ•▪▪▪☑→◎◇◆√►▶◦◦ㅇㅇ➊"
_BRACKETS = ("()", "()", "()", "()", "[]", "<>", "「」", "『』", "【】", "〈〉", "''", '""')
_MAX_CHARS = 16
_LATIN_WORD = re.compile(r"[A-Za-z]{2,16}")


class Phrase(NamedTuple):
    text: str
    raised: range = range(0)
    is_amount: bool = False


class Phrases:
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` is real wording. Without any, syllables are drawn evenly."""
        self._texts = [text for text in texts if len(text) > 1]
        self._text_weights = list(accumulate(min(len(text), 24) for text in self._texts))
        counts = Counter("".join(texts))
        # Flatter than real use, so that the syllables of names and loan words get their turn.
        self._syllable_weights = list(accumulate((counts[char] + 0.3) ** 0.4 for char in HANGUL))
        self._latin_words = sorted({*_LATIN_WORDS, *_LATIN_WORD.findall(" ".join(texts))})
        self._makers: dict[Callable[[Random], str], float] = {
            self._wording: 34,
            self._syllables: 19,
            _amount: 33,
            _rate: 10,
            _date_or_code: 5,
            self._latin: 11,
            self._with_symbols: 6,
            self._with_hanja: 3,
            _lone_mark: 4,
        }

    def draw(self, rng: Random) -> Phrase:
        (maker,) = rng.choices(list(self._makers), list(self._makers.values()))
        text, is_amount = maker(rng).strip(), maker in (_amount, _rate)
        if not is_amount and rng.random() < 0.05:
            text += rng.choice([",", ",", ".", ":", " :", "]", ")", ";"])
        if rng.random() < 0.04:
            mark = rng.choice(
                [f"{rng.randint(1, 9)})"] * 6
                + [
                    f"{rng.randint(1, 3)}){rng.randint(2, 6)})",
                    "*",
                    "**",
                    f"주{rng.randint(1, 5)})",
                    "p",
                    "2",
                    "3",
                    rng.choice(RAISABLE),
                ]
            )
            return Phrase(text + mark, range(len(text), len(text + mark)), is_amount)
        return Phrase(text, is_amount=is_amount)

    def _wording(self, rng: Random) -> str:
        if not self._texts:
            return self._syllables(rng)
        (text,) = rng.choices(self._texts, cum_weights=self._text_weights)
        length = rng.randint(2, _MAX_CHARS)
        start = rng.randint(0, max(len(text) - length, 0))
        text = text[start : start + length]
        return " ".join(text.replace(" ", "")) if length < 5 and rng.random() < 0.3 else text

    def _word(self, rng: Random) -> str:
        return "".join(rng.choices(HANGUL, cum_weights=self._syllable_weights, k=rng.randint(1, 4)))

    def _syllables(self, rng: Random) -> str:
        joint = rng.choice(["", "", " ", " ", " ", "·", ", ", "/"])
        words = [self._word(rng) for _ in range(rng.randint(1, 4))]
        if rng.random() < 0.15:
            words[-1] = words[-1].join(rng.choice(_BRACKETS))
        return joint.join(words)

    def _with_symbols(self, rng: Random) -> str:
        def symbol() -> str:
            return rng.choice(rng.choice([SYMBOLS, SYMBOLS, _BULLETS, _BULLETS, ASCII[62:]]))

        def rest() -> str:
            return rng.choice([self._word(rng)[:2], str(rng.randint(0, 99)), ""])

        return "".join(symbol() + rng.choice(["", " "]) + rest() for _ in range(rng.randint(1, 4)))

    def _latin(self, rng: Random) -> str:
        def word() -> str:
            if rng.random() < 0.65:
                return rng.choice(rng.choice([_LATIN_WORDS, self._latin_words, self._latin_words]))
            letters = string.ascii_lowercase + "eeeaaooiitnsr"
            made_up = "".join(rng.choices(letters, k=rng.randint(2, 7)))
            return rng.choice(
                [made_up, made_up.title(), made_up.upper(), made_up + str(rng.randrange(99))]
            )

        text = rng.choice("    -/_.").join(word() for _ in range(rng.randint(1, 2)))
        form = rng.choice(
            ["{0}"] * 5 + ["({0})", "{1}({0})", "{0}{1}", "{1} {0}", "[{0}]", "{{{0}}}"]
        )
        return form.format(text, self._word(rng))

    def _with_hanja(self, rng: Random) -> str:
        hanja = "".join(rng.choices(HANJA, k=rng.randint(2, 7)))
        return rng.choice([hanja, f"{self._word(rng)}({hanja})", hanja + self._word(rng)])


def _amount(rng: Random) -> str:
    n_digits = rng.choice([1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 9])
    whole = rng.randrange(10**n_digits)
    if n_digits > 2 and rng.random() < 0.2:
        whole = round(whole, -rng.randint(1, n_digits - 1))
    text = f"{whole:,}" if rng.random() < 0.85 else str(whole)
    if rng.random() < (0.55 if n_digits < 4 else 0.2):
        text += "." + "".join(rng.choices(string.digits, k=rng.choice([1, 1, 1, 2, 2, 3])))
    if rng.random() < 0.35:
        text = rng.choice(_SIGNS) + text
    if rng.random() < 0.2:
        text += rng.choice(["", "", "", " "]) + rng.choice(_UNITS)
    if rng.random() < 0.17:
        text = text.join(rng.choice(["()"] * 7 + ["[]", "<>"]))
        if rng.random() < 0.25:
            text = str(rng.randrange(1000)) + rng.choice(["", " "]) + text
    return text


def _rate(rng: Random) -> str:
    """A growth rate or a share. Tables of many periods have little room for each."""
    n_decimals = rng.choice([1] * 8 + [2, 0])
    text = rng.choice(["", "", "", "△", "△", "△", "-", "▲", "+"])
    text += f"{10 ** rng.triangular(-1, 3, 1.1):.{n_decimals}f}"
    return f"({text})" if rng.random() < 0.45 else text


def _date_or_code(rng: Random) -> str:
    year, month, day = rng.randint(1985, 2035), rng.randint(1, 12), rng.randint(1, 31)
    short = f"'{year % 100:02}"
    return rng.choice(
        [
            f"{year}. {month}. {day}.",
            f"{year}-{month:02}-{day:02}",
            f"{short}.{month}월",
            f"{short}년",
            f"{short}.{month}.{day}.({rng.choice('월화수목금토일')})",
            f"{short}~'{rng.randrange(100):02}",
            f"{year}.{month % 4 + 1}/4",
            f"{year}년 {month}월",
            f"{month}~{day}{rng.choice(_UNITS)}",
            f"{month:02}:{day:02}~{day % 24:02}:00",
            f"0{rng.randint(2, 70)}-{rng.randint(100, 9999)}-{rng.randrange(10000):04}",
            f"({rng.choice('ABCD')}{rng.choice('-/+=×')}{rng.choice('ABCD')})",
        ]
    )


def _lone_mark(rng: Random) -> str:
    return rng.choice(
        [
            *'------○○○●●◎△×XO0~·*□■✓→…"',
            "..",
            "..",
            "‥",
            "‥",
            "...",
            "(-)",
            "( )",
            "○○○",
            "- -",
            "(%)",
        ]
    )
