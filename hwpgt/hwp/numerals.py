"""Automatic numbers in each of Hancom's formats."""

from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from hwpgt.hwp.codes import Choices
from hwpgt.hwp.symbols import UNSURE


def _run_of(first: str, count: int) -> str:
    return "".join(chr(ord(first) + offset) for offset in range(count))


_CYCLES = {
    "CIRCLED_DIGIT": _run_of("①", 20),
    "LATIN_CAPITAL": ascii_uppercase,
    "LATIN_SMALL": ascii_lowercase,
    "CIRCLED_LATIN_CAPITAL": _run_of("Ⓐ", 26),
    "CIRCLED_LATIN_SMALL": _run_of("ⓐ", 26),
    # After 하 come 거 to 허, as in official documents.
    "HANGUL_SYLLABLE": "".join(
        chr(ord(syllable) + 28 * vowel)
        for vowel in (0, 4)
        for syllable in "가나다라마바사아자차카타파하"
    ),
    "CIRCLED_HANGUL_SYLLABLE": _run_of("㉮", 14),
    "HANGUL_JAMO": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "CIRCLED_HANGUL_JAMO": _run_of("㉠", 14),
    "CIRCLED_IDEOGRAPH": _run_of("㊀", 10),
    "DECAGON_CIRCLE": "갑을병정무기경신임계",
    "DECAGON_CIRCLE_HANJA": "甲乙丙丁戊己庚辛壬癸",
    "SYMBOL": "*†‡§",
}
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


def numeral_name(code: int) -> str:
    return _NOTE_ONLY_CODES.get(code) or _NUMERALS[code]


def numeral(number: int, name: str) -> str:
    """Marked unsure if the format has no known form for the number."""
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
    """How a note, table, figure or page is numbered."""

    numeral: str = "DIGIT"
    prefix: str = ""
    suffix: str = ""
    user_character: str = ""

    def text(self, number: int) -> str:
        body = numeral(number, self.numeral)
        if self.numeral == "USER_CHAR":
            body = self.user_character + (UNSURE if number > 1 else "")
        return self.prefix + body + self.suffix
