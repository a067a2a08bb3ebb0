from dataclasses import replace

import pytest

from hwpgt.hwp.document import Paragraph, TextRun
from hwpgt.hwp.paragraphs import overlapped
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import paragraphs_text, printed_run
from hwpgt.synth import build, write_hwp
from tests.hwp.stored import first_cell

PLAIN = CharStyle()
RAISED = replace(PLAIN, superscript=True)


def test_superscripts_are_ranges_of_the_trimmed_text():
    first = Paragraph((TextRun("  12"), TextRun(" 1", RAISED), TextRun(") ", RAISED)))
    second = Paragraph((TextRun("m"), TextRun("2 ", RAISED)), marker=TextRun("-"))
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
    ("text", "frame", "expected"),
    [
        ("3", "○", TextRun("③")),
        ("◯3", "○", TextRun("③")),
        ("○가", "", TextRun("㉮")),
        ("25", "○", TextRun("㉕")),
        ("11", "●", TextRun("⓫")),
        ("\u3000④", "", TextRun("④")),
        ("1", "□", TextRun("①", stand_in=True)),
        ("인", "○", TextRun("인", stand_in=True)),
        ("/=", "", TextRun("/=", stand_in=True)),
    ],
)
def test_overlapped_characters(text, frame, expected):
    assert overlapped(text, frame, PLAIN) == expected
