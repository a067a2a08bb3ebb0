"""Works out the numbers and bullets that Hancom prints but does not store as text.

`numeral` writes a number in one of Hancom's formats. `Markers` counts the paragraphs of lists and
outlines, and gives each the number or bullet that goes before it.
"""

import re
from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase
from typing import Literal, NamedTuple

from hwpgt.hwp.codes import Choices
from hwpgt.hwp.document import TextRun
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import UNSURE, printed_run

# Numerals
_COUNTING_WORDS = {
    "HANGUL_PHONETIC": ("일이삼사오육칠팔구", "십백천"),
    "IDEOGRAPH": ("一二三四五六七八九", "十百千"),
}
_ROMAN = (
    ("", "M", "MM", "MMM"),
    ("", "C", "CC", "CCC", "CD", "D", "DC", "DCC", "DCCC", "CM"),
    ("", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX", "XC"),
    ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"),
)
_LARGEST_SPELLED = 3999
_NAMES = (
    *("DIGIT", "CIRCLED_DIGIT", "ROMAN_CAPITAL", "ROMAN_SMALL", "LATIN_CAPITAL", "LATIN_SMALL"),
    *("CIRCLED_LATIN_CAPITAL", "CIRCLED_LATIN_SMALL", "HANGUL_SYLLABLE"),
    *("CIRCLED_HANGUL_SYLLABLE", "HANGUL_JAMO", "CIRCLED_HANGUL_JAMO", "HANGUL_PHONETIC"),
    *("IDEOGRAPH", "CIRCLED_IDEOGRAPH", "DECAGON_CIRCLE", "DECAGON_CIRCLE_HANJA"),
    *("SYMBOL", "USER_CHAR"),
)
_NOTE_ONLY_CODES = {0x80: "SYMBOL", 0x81: "USER_CHAR"}
_NUMERALS = Choices({name: name for name in _NAMES}, "UNKNOWN")

# Paragraph markers
LEVELS = 10
_PLACEHOLDER = re.compile(r"\^(10|[1-9nN])")
_MAX_PATTERN_LENGTH = 100


# Numerals


def _consecutive(first: str, count: int) -> str:
    return "".join(chr(ord(first) + offset) for offset in range(count))


_CYCLES = {
    "CIRCLED_DIGIT": _consecutive("①", 20),
    "LATIN_CAPITAL": ascii_uppercase,
    "LATIN_SMALL": ascii_lowercase,
    "CIRCLED_LATIN_CAPITAL": _consecutive("Ⓐ", 26),
    "CIRCLED_LATIN_SMALL": _consecutive("ⓐ", 26),
    # After 하 come 거 to 허, as in official documents.
    "HANGUL_SYLLABLE": "".join(
        chr(ord(syllable) + 28 * vowel)
        for vowel in (0, 4)
        for syllable in "가나다라마바사아자차카타파하"
    ),
    "CIRCLED_HANGUL_SYLLABLE": _consecutive("㉮", 14),
    "HANGUL_JAMO": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "CIRCLED_HANGUL_JAMO": _consecutive("㉠", 14),
    "CIRCLED_IDEOGRAPH": _consecutive("㊀", 10),
    "DECAGON_CIRCLE": "갑을병정무기경신임계",
    "DECAGON_CIRCLE_HANJA": "甲乙丙丁戊己庚辛壬癸",
    "SYMBOL": "*†‡§",
}


def numeral_name(code: int) -> str:
    return _NOTE_ONLY_CODES.get(code) or _NUMERALS[code]


def numeral(number: int, name: str) -> str:
    """Writes the number in the named format, or marks it UNSURE if that has no form for it."""
    return _known_numeral(number, name) or f"{UNSURE}{number}"


def _known_numeral(number: int, name: str) -> str:
    if name == "DIGIT":
        return str(number)
    if not 0 < number <= _LARGEST_SPELLED:
        return ""
    if name in _CYCLES:
        return _CYCLES[name][number - 1 : number]
    if name in _COUNTING_WORDS:
        return _spelled(number, *_COUNTING_WORDS[name])
    if name in ("ROMAN_CAPITAL", "ROMAN_SMALL"):
        digits = zip(_ROMAN, f"{number:04}", strict=True)
        roman = "".join(place[int(digit)] for place, digit in digits)
        return roman.lower() if name == "ROMAN_SMALL" else roman
    return ""


def _spelled(number: int, digits: str, powers: str) -> str:
    words = ""
    for power, digit in zip(("", *powers), map(int, reversed(str(number))), strict=False):
        if digit:
            words = ("" if digit == 1 and power else digits[digit - 1]) + power + words
    return words


class NumberFormat(NamedTuple):
    """Says how a note, table, figure or page is numbered."""

    numeral: str = "DIGIT"
    prefix: str = ""
    suffix: str = ""
    user_character: str = ""

    def text(self, number: int) -> str:
        body = numeral(number, self.numeral)
        if self.numeral == "USER_CHAR":
            body = self.user_character + (UNSURE if number > 1 else "")
        return self.prefix + body + self.suffix


# Paragraph markers


class Heading(NamedTuple):
    """Says which list or outline a paragraph belongs to, and at what level."""

    kind: Literal["outline", "number", "bullet"]
    definition: int
    level: int
    """The outermost level is 0."""


class Level(NamedTuple):
    pattern: str
    """`^2` is the second level's number; `^n` is the path, as in 1.1.1, and `^N` adds a dot."""
    numeral: str = "DIGIT"
    start: int = 1
    style: CharStyle | None = None


class Numbering(NamedTuple):
    levels: tuple[Level, ...]
    continues: bool
    """The list takes up the count of the list before it."""


class Bullet(NamedTuple):
    character: str
    style: CharStyle | None = None
    is_picture: bool = False


_UNDEFINED = {
    "outline": Numbering((Level("^N"),) * LEVELS, continues=True),
    "number": Numbering((Level(UNSURE + "^N"),) * LEVELS, continues=False),
}


class Markers:
    """Counts paragraphs. They must come in document order, those in cells included."""

    def __init__(
        self, numbering: Callable[[int], Numbering | None], bullet: Callable[[int], Bullet | None]
    ) -> None:
        self.outline = 0
        """The current section's outline uses the numbering with this number."""
        self._numbering = numbering
        self._bullet = bullet
        self._counts: dict[tuple[str, int], list[int]] = {}
        self._latest: dict[str, list[int]] = {}

    def next(self, heading: Heading, style: CharStyle) -> TextRun | None:
        """Counts a paragraph and returns its marker, in `style` unless it has its own."""
        if heading.kind == "bullet":
            return _bullet_marker(self._bullet(heading.definition), style)
        definition = self.outline if heading.kind == "outline" else heading.definition
        levels, continues = self._numbering(definition) or _UNDEFINED[heading.kind]
        if not 0 <= heading.level < len(levels):
            return TextRun("•", style, stand_in=True)
        inherited = self._latest.get(heading.kind, []) if continues else []
        counts = self._counts.setdefault((heading.kind, definition), list(inherited))
        self._latest[heading.kind] = counts
        del counts[heading.level + 1 :]
        if len(counts) > heading.level:
            counts[-1] += 1
        # A level that was skipped counts as having had its first number.
        counts += [max(level.start, 1) for level in levels[len(counts) : heading.level + 1]]
        level = levels[heading.level]
        pattern = level.pattern[:_MAX_PATTERN_LENGTH]
        text = _PLACEHOLDER.sub(lambda match: _number(match[1], counts, levels), pattern)
        return _marker(text, level.style or style)


def _bullet_marker(bullet: Bullet | None, style: CharStyle) -> TextRun | None:
    if bullet is None:
        return None
    text = UNSURE + "•" if bullet.is_picture else bullet.character[:1]
    return _marker(text, bullet.style or style)


def _marker(text: str, style: CharStyle) -> TextRun | None:
    run = printed_run(text, style)
    return run if run.text.strip() else None


def _number(placeholder: str, counts: list[int], levels: tuple[Level, ...]) -> str:
    if placeholder in "nN":
        return ".".join(map(str, counts)) + ("." if placeholder == "N" else "")
    index = int(placeholder) - 1
    if index >= len(counts):
        return UNSURE + "1"
    return numeral(counts[index], levels[index].numeral)
