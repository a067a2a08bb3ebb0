from dataclasses import replace

import pytest

from hwpgt.hwp.document import StoredLine, TextRun
from hwpgt.hwp.styles import Margins, PageSetup, ParagraphStyle, TabStop
from hwpgt.synth.build import document, font, paragraph, superscript
from tests.render.drawing import right_end, strings

LEFT, WIDTH = 50, 200
PAGE = PageSetup(300, 800, Margins(LEFT, 50, 50, 50), 0, 0)
STYLE = font("바탕", 10)


def drawn(*items, style=STYLE, align="left", **changes):
    made = replace(paragraph(*items, style=style, align=align), **changes)
    return strings(document(made, page=PAGE))


def stored(*starts, width=WIDTH):
    return tuple(StoredLine(s, 16 * i, 10, 8.5, 6, 0, width) for i, s in enumerate(starts))


def test_lines_break_where_hancom_broke_them():
    first, second = drawn("가나다라마바", lines=stored(0, 2))
    assert (first.text, second.text) == ("가나", "다라마바")
    assert second.baseline - first.baseline == pytest.approx(16)


@pytest.mark.parametrize("lines", [(), stored(0), stored(0, 99), stored(3, 25)])
def test_absent_or_stale_lines_are_worked_out(lines):
    assert [len(line.text) for line in drawn("가" * 50, lines=lines)] == [20, 20, 10]


def test_a_stored_line_that_is_a_little_long_is_squeezed_to_fit():
    [line] = drawn("가" * 23, lines=stored(0))
    assert right_end(line) == pytest.approx(LEFT + WIDTH, abs=0.5)


def test_a_number_is_not_broken_when_it_fits_the_next_line():
    assert [line.text for line in drawn("가" * 17 + " 1,234,567")] == ["가" * 17, "1,234,567"]


@pytest.mark.parametrize(
    ("align", "left", "right"),
    [("left", 0, 30), ("center", 85, 115), ("right", 170, 200), ("distribute", 0, 200)],
)
def test_alignment(align, left, right):
    [line] = drawn("가나다", align=align)
    assert (line.x - LEFT, right_end(line) - LEFT) == pytest.approx((left, right), abs=0.5)


def test_justified_lines_reach_the_margin_except_the_last():
    first, last = drawn("가나 다라 마바", align="justify", lines=stored(0, 6))
    assert (right_end(first), right_end(last)) == pytest.approx((LEFT + WIDTH, LEFT + 20), abs=0.5)


@pytest.mark.parametrize(
    ("width", "spacing", "total"), [(0.5, 0, 50), (1, -0.2, 82), (1.5, 0, 150)]
)
def test_character_width_and_spacing(width, spacing, total):
    [line] = drawn("가" * 10, style=font("바탕", 10, width=width, spacing=spacing))
    assert right_end(line) - LEFT == pytest.approx(total, abs=0.5)


def test_a_superscript_is_smaller_and_higher():
    number, note = drawn("304.0", superscript("6)", STYLE))
    assert note.size < 0.7 * number.size
    assert note.baseline < number.baseline - 3


@pytest.mark.parametrize("stored_baseline", [0, 5, 8.5, 10])
def test_text_fills_its_line_however_the_paragraph_aligns_vertically(stored_baseline):
    [line] = drawn("가", lines=(StoredLine(0, 0, 10, stored_baseline, 6, 0, WIDTH),))
    assert line.baseline == pytest.approx(PAGE.margins.top + 8.5)


def test_a_right_tab_ends_its_text_at_the_stop():
    style = ParagraphStyle("left", tabs=(TabStop(150, "right"),))
    made = replace(paragraph("가\t나다", style=STYLE), style=style)
    _, after = strings(document(made, page=PAGE))
    assert right_end(after) == pytest.approx(LEFT + 150, abs=0.5)


def test_later_lines_hang_under_the_text_after_a_marker():
    first, second = drawn("가" * 25, marker=TextRun("가", STYLE))
    assert first.text.startswith("가 ")
    assert second.x - first.x == pytest.approx(15, abs=0.1)
