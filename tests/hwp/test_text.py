from dataclasses import replace

import pytest

from hwpgt.hwp.document import Paragraph, Run
from hwpgt.hwp.numbering import Bullet, Heading, Level, Markers, Numbering, numeral
from hwpgt.hwp.paragraphs import overlapped
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import paragraphs_text, printed_run
from hwpgt.synth import build, write_hwp
from tests.hwp.stored import first_cell

PLAIN = CharStyle()
RAISED = replace(PLAIN, superscript=True)


def test_superscripts_are_ranges_of_the_trimmed_text():
    first = Paragraph((Run("  12"), Run(" 1", RAISED), Run(") ", RAISED)))
    second = Paragraph((Run("m"), Run("2 ", RAISED)), marker=Run("-"))
    text = paragraphs_text([Paragraph(), first, second])
    assert text == ("12 1) \n- m2", ((3, 5), (10, 11)), ())


@pytest.mark.parametrize(
    ("typed", "text", "flags"),
    [
        ("１０㎡ ① △3", "１０㎡ ① △3", ()),
        ("\uf0fe\uf06f\uf0e8", "☑□➔", ()),
        ("\U000f02b1", "①", ("symbol",)),
        ("\U000f02c5", "\U000f02c5", ("symbol",)),
        ("\ue0bc", "\ue0bc", ("symbol",)),
    ],
)
def test_symbols(typed, text, flags):
    assert paragraphs_text([Paragraph((printed_run(typed, PLAIN),))]) == (text, (), flags)


def test_letters_in_a_picture_font_are_flagged():
    table = build.table([["J"]], style=build.font("Wingdings"))
    assert first_cell(write_hwp(build.document(table))).flags == ("symbol",)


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
    assert printed_run(numeral(21, "CIRCLED_DIGIT"), PLAIN) == Run("21", stand_in=True)


@pytest.mark.parametrize(
    ("text", "frame", "expected"),
    [
        ("3", "○", Run("③")),
        ("◯3", "○", Run("③")),
        ("○가", "", Run("㉮")),
        ("25", "○", Run("㉕")),
        ("11", "●", Run("⓫")),
        ("\u3000④", "", Run("④")),
        ("1", "□", Run("①", stand_in=True)),
        ("인", "○", Run("인", stand_in=True)),
        ("/=", "", Run("/=", stand_in=True)),
    ],
)
def test_overlapped_characters(text, frame, expected):
    assert overlapped(text, frame, PLAIN) == expected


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
    assert found == [Run("•"), Run("•", stand_in=True), Run("1."), Run("1.1.")]
