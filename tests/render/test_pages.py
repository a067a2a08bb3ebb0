from dataclasses import replace

import pytest

from hwpgt.hwp.document import Aside, Columns, Document
from hwpgt.hwp.styles import Margins, PageSetup
from hwpgt.synth.build import document, paragraph, section, table
from tests.render.drawing import fragments, outline, pages_of, strings

PAGE = PageSetup(400, 300, Margins(40, 40, 20, 20), 20, 20)


def floating(**placement):
    made = table([["가", "나"], ["다", "라"]])
    return replace(made, placement=replace(made.placement, **placement))


def test_each_section_has_its_own_paper():
    landscape = PageSetup(841.88, 595.28)
    made = Document((section("가"), section("나", page=landscape)))
    assert [laid_out.width_pt > laid_out.height_pt for laid_out in pages_of(made)] == [False, True]


def test_text_fills_one_column_and_then_the_next():
    first = replace(paragraph("가"), columns=Columns(2, 20))
    [laid_out] = pages_of(document(first, *["가"] * 19, page=PAGE))
    assert [round(text.x) for text in laid_out.canvas.texts] == [40] * 14 + [210] * 6


def test_a_page_break_starts_a_page():
    made = document("가", replace(paragraph("나"), break_before="page"))
    assert [[text.text for text in s.canvas.texts] for s in pages_of(made)] == [["가"], ["나"]]


def test_headers_repeat_and_footnotes_sit_at_the_foot_of_their_page():
    first = paragraph(
        "본문", Aside("header", (paragraph("머리"),)), Aside("footnote", (paragraph("각주"),))
    )
    one, two = pages_of(document(first, *["가"] * 20, page=PAGE))
    by_height = sorted(one.canvas.texts, key=lambda text: text.baseline)
    assert (by_height[0].text, by_height[-1].text) == ("머리", "각주")
    assert "머리" in [text.text for text in two.canvas.texts]


def test_a_table_placed_on_the_paper_is_where_it_says():
    made = floating(x_from="paper", x_pt=100, y_from="paper", y_pt=150)
    [(_, cells)] = fragments(document("가", made, page=PAGE), made)
    assert outline(cells)[:2] == pytest.approx((100, 150))


@pytest.mark.parametrize("wrap", ["around", "top_and_bottom", "behind", "in_front"])
def test_text_and_other_tables_never_lie_across_a_table(wrap):
    one, two = floating(wrap=wrap), floating(wrap=wrap, y_pt=10)
    made = document(["본문", one, two], "본문", "본문", page=PAGE)
    boxes = [outline(fragments(made, each)[0][1]) for each in (one, two)]
    body = [text for text in strings(made) if text.text == "본문"]
    assert len(body) == 3
    assert not boxes[0].clipped(boxes[1]).area
    assert not any(box.holds(text.x, text.baseline) for box in boxes for text in body)
