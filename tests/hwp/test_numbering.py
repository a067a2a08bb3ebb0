import pytest

from hwpgt.hwp.document import TextRun
from hwpgt.hwp.numbering import Bullet, Heading, Level, Markers, Numbering, numeral
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import printed_run

PLAIN = CharStyle()


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "DIGIT": "1 4 10",
        "CIRCLED_DIGIT": "① ④ ⑩",
        "ROMAN_CAPITAL": "I IV X",
        "ROMAN_SMALL": "i iv x",
        "LATIN_CAPITAL": "A D J",
        "LATIN_SMALL": "a d j",
        "CIRCLED_LATIN_CAPITAL": "Ⓐ Ⓓ Ⓙ",
        "CIRCLED_LATIN_SMALL": "ⓐ ⓓ ⓙ",
        "HANGUL_SYLLABLE": "가 라 차",
        "CIRCLED_HANGUL_SYLLABLE": "㉮ ㉱ ㉷",
        "HANGUL_JAMO": "ㄱ ㄹ ㅊ",
        "CIRCLED_HANGUL_JAMO": "㉠ ㉣ ㉩",
        "HANGUL_PHONETIC": "일 사 십",
        "IDEOGRAPH": "一 四 十",
        "CIRCLED_IDEOGRAPH": "㊀ ㊃ ㊉",
        "DECAGON_CIRCLE": "갑 정 계",
        "DECAGON_CIRCLE_HANJA": "甲 丁 癸",
    }.items(),
)
def test_numerals(name, expected):
    assert " ".join(numeral(number, name) for number in (1, 4, 10)) == expected


def test_large_numerals_are_right_or_stand_in():
    assert numeral(1994, "ROMAN_CAPITAL") == "MCMXCIV"
    assert numeral(215, "HANGUL_PHONETIC") == "이백십오"
    assert numeral(15, "HANGUL_SYLLABLE") == "거"
    assert printed_run(numeral(21, "CIRCLED_DIGIT"), PLAIN) == TextRun("21", stand_in=True)


def marks(*headings):
    levels = (Level("^1."), Level("^2)", "HANGUL_SYLLABLE"), Level("^1-^3", start=5))
    numberings = {
        1: Numbering(levels, False),
        2: Numbering(levels, False),
        3: Numbering(levels, True),
    }
    markers = Markers(numberings.get, {1: Bullet("\uf09f"), 2: Bullet("x", is_picture=True)}.get)
    return [markers.next(Heading(*heading), PLAIN) for heading in headings]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([(1, 0), (1, 1), (1, 1), (1, 0), (1, 1)], "1. 가) 나) 2. 가)"),
        ([(1, 0), (1, 2), (1, 1)], "1. 1-5 나)"),
        ([(1, 0), (2, 0), (1, 0)], "1. 1. 2."),
        ([(1, 0), (1, 0), (3, 0)], "1. 2. 3."),
    ],
)
def test_counting(steps, expected):
    assert " ".join(run.text for run in marks(*[("number", *step) for step in steps])) == expected


def test_bullets_and_an_outline_without_a_definition():
    found = marks(("bullet", 1, 0), ("bullet", 2, 0), ("outline", 0, 0), ("outline", 0, 1))
    assert found == [TextRun("•"), TextRun("•", stand_in=True), TextRun("1."), TextRun("1.1.")]
