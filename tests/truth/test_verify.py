from dataclasses import replace

import pymupdf
import pytest

from hwpgt.hwp.document import Equation, Placement, TextRun
from hwpgt.pdf.page import read_page
from hwpgt.render.fonts import load_font
from hwpgt.synth.build import UNRULED, cell, font, paragraph, superscript, table
from hwpgt.table import Box
from hwpgt.truth.cell_checks import check_punctuation_shows
from hwpgt.truth.claims import Claim
from hwpgt.truth.verify import VerificationError, verify
from tests.truth.pages import DPI, claim_of, clip, page_of, pixels_of, texts, verified, write

WHITE = font(color="#ffffff")


def budget(amount="△1,200", item="합계 금액"):
    """Cell (1, 1) is at x 100 to 180 and y 40 to 60, and its text starts at (104, 54)."""
    return table([["구분", "2024"], [item, amount]])


def refusal(claim, page):
    with pytest.raises(VerificationError) as caught:
        verified(claim, page)
    return caught.value.reason


def test_a_true_claim_gives_its_text_cells_and_tight_words():
    page = page_of(budget())
    fragment = verified(claim_of(budget()), page)

    assert texts(fragment.table) == [["구분", "2024"], ["합계 금액", "△1,200"]]
    assert (fragment.box_pt, fragment.kind, fragment.ruling) == ((20, 20, 180, 60), "data", "ruled")
    assert fragment.table.cells[3].box == (100, 40, 180, 60)
    assert [(word.text, word.cell) for word in fragment.words] == [
        ("구분", 0), ("2024", 1), ("합계", 2), ("금액", 2), ("△1,200", 3),
    ]  # fmt: skip
    rows, cols = (pixels_of(page, 720)[410:590, 1010:1790, 0] < 250).nonzero()
    ink = Box(cols.min(), rows.min(), cols.max() + 1, rows.max() + 1).moved(1010, 410).scaled(0.1)
    assert fragment.words[-1].box == pytest.approx(ink, abs=0.25)


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        pytest.param(budget("합계 금액", "△1,200"), "text_differs", id="swapped cells"),
        pytest.param(budget("△1,300"), "text_differs", id="another digit"),
        pytest.param(budget("1,200"), "text_differs", id="no sign"),
        pytest.param(budget("-1,200"), "text_differs", id="a sign that only means the same"),
        pytest.param(budget("△1,2000"), "text_differs", id="one digit more"),
        pytest.param(budget(""), "text_differs", id="blank"),
        pytest.param(budget(TextRun("△1,200", WHITE)), "no_ink", id="white on white"),
        pytest.param(budget(TextRun("△1,200", font(size_pt=1))), "too_small", id="specks"),
    ],
)
def test_a_page_that_shows_something_else_is_refused(printed, reason):
    assert refusal(claim_of(budget()), page_of(printed)) == reason


def test_white_text_whose_dark_fill_is_not_drawn_is_refused():
    claimed = budget(cell(TextRun("제목", WHITE), fill="#336699"))
    assert refusal(claim_of(claimed), page_of(budget(TextRun("제목", WHITE)))) == "no_ink"


@pytest.mark.parametrize(("family", "shown"), [("NanumGothic", "₩500"), ("UnBatang", "\\500")])
def test_a_typed_backslash_is_labelled_as_its_font_draws_it(monkeypatch, family, shown):
    monkeypatch.setattr(
        "tests.truth.pages.FONT", pymupdf.Font(fontfile=str(load_font(family).path))
    )
    made = table([["\\500"]])
    fragment = verified(claim_of(made), page_of(made))
    assert (texts(fragment.table), fragment.words[0].text) == ([[shown]], shown)


def test_text_in_a_cell_claimed_blank_is_refused():
    assert refusal(claim_of(budget("")), page_of(budget())) == "text_differs"


@pytest.mark.parametrize(
    ("kept", "reason"),
    [(Box(0, 0, 300, 51), "clipped"), (Box(0, 0, 125, 160), "clipped")],
    ids=["lower half", "last digits"],
)
def test_a_clipped_cell_is_refused(kept, reason):
    page = page_of(budget())
    clip(page, kept)
    assert refusal(claim_of(budget()), page) == reason


def test_a_missing_glyph_is_refused():
    page = page_of(budget("1"))
    # The font's placeholder, though the text layer names the right character.
    content = page.get_contents()[-1]
    one = f"<{pymupdf.Font('cjk').has_glyph(ord('1')):04x}>".encode()
    page.parent.update_stream(content, page.parent.xref_stream(content).replace(one, b"<0000>"))
    assert refusal(claim_of(budget("1")), page) == "missing_glyph"


def test_text_that_spills_into_a_neighbour_is_refused():
    page = page_of(budget("", ""))
    write(page, 73, 54, "합계금")
    assert refusal(claim_of(budget("", "합계금")), page) == "spills"


def test_text_drawn_in_order_but_placed_out_of_order_is_refused():
    page = page_of(budget(""))
    write(page, 110, 58, "1", 6)
    write(page, 130, 48, "2", 6)
    assert refusal(claim_of(budget("12")), page) == "out_of_order"


def test_lines_set_on_top_of_each_other_are_refused():
    page = page_of(budget(""))
    write(page, 104, 52, "가")
    write(page, 104, 54, "라")
    assert refusal(claim_of(budget("가\n라")), page) == "overprinted"
    assert refusal(claim_of(budget(["가", Equation(Placement(), "라")])), page) == "overprinted"


@pytest.mark.parametrize(("cut_pt", "is_shown"), [(0, True), (1.5, True), (2.5, False)])
@pytest.mark.parametrize("slant", [0, 0.25], ids=["upright", "italic"])
def test_a_decimal_point_must_show_between_squeezed_digits(cut_pt, is_shown, slant):
    page, x = page_of(budget("")), 104
    for char in "12.8":
        slanted = pymupdf.Point(x, 54), pymupdf.Matrix(1, 0, slant, 1, 0, 0)
        page.insert_text((x, 54), char, fontname="helv", fontsize=10, morph=slanted)
        x += pymupdf.get_text_length(char, "helv", 10) - cut_pt
    if is_shown:
        assert texts(verified(claim_of(budget("12.8")), page).table)[1][1] == "12.8"
    else:
        with pytest.raises(VerificationError, match="lost in its neighbours"):
            verified(claim_of(budget("12.8")), page)


@pytest.mark.parametrize("char", "’ㆍ･‐")
def test_a_mark_must_show_however_it_is_spelt(char):
    *_, last = read_page(page_of(budget())).glyphs
    with pytest.raises(VerificationError, match="lost in its neighbours"):
        check_punctuation_shows([last, last._replace(char=char)])


def test_text_under_a_patch_is_refused():
    page = page_of(budget())
    page.draw_rect((104, 42, 150, 49), color=None, fill=(1, 1, 1))
    assert refusal(claim_of(budget()), page) == "covered"


def test_text_that_was_blacked_out_is_not_taken_for_hidden_text():
    page = page_of(budget())
    page.draw_rect((102, 42, 160, 58), color=None, fill=(0, 0, 0))
    assert refusal(claim_of(budget()), page) == "covered"


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda page: page.draw_circle((160, 50), 4), id="ring"),
        pytest.param(
            lambda page: page.add_ink_annot([[(155, 50), (158, 54), (164, 45)]]), id="pen"
        ),
        pytest.param(
            lambda page: page.draw_line((110, 47), (125, 53), (1, 1, 1), width=5), id="white-out"
        ),
    ],
)
def test_a_figure_in_a_cell_is_refused(draw):
    page = page_of(budget())
    draw(page)
    assert refusal(claim_of(budget()), page) == "foreign_content"


def test_an_arrow_across_cells_changes_no_label():
    page = page_of(budget())
    page.draw_line((160, 25), (170, 55))
    assert verified(claim_of(budget()), page).table.cells[3].text == "△1,200"


def test_text_half_lost_in_a_thick_rule_is_refused():
    page = page_of(budget(item="합계"))
    page.draw_line((20, 55), (100, 55), width=5)
    assert refusal(claim_of(budget(item="합계")), page) == "covered"


def test_text_that_the_pixels_lack_is_refused():
    page = page_of(budget())
    with pytest.raises(VerificationError, match="no_ink"):
        verify(claim_of(budget()), read_page(page), pixels_of(page_of(budget("△1 200"))), DPI)


def test_text_with_too_few_pixels_is_refused():
    small = budget(TextRun("12", font(size_pt=5)))
    page = page_of(small)
    assert verified(claim_of(small), page).table.cells[3].text == "12"
    with pytest.raises(VerificationError, match="too_small"):
        verify(claim_of(small), read_page(page), pixels_of(page, 72), 72)


def test_an_invisible_text_layer_is_not_text():
    page = page_of(budget(""))
    write(page, 104, 54, "△1,200", render_mode=3)
    assert refusal(claim_of(budget()), page) == "text_differs"


def test_body_text_that_reaches_into_the_table_is_refused():
    page = page_of(budget())
    write(page, 140, 66, "주석")
    assert refusal(claim_of(budget()), page) == "foreign_content"


def test_a_picture_over_a_blank_cell_is_refused():
    page = page_of(budget(""))
    picture = pymupdf.Pixmap(pymupdf.csRGB, (0, 0, 4, 4))
    picture.clear_with(90)
    page.insert_image((110, 42, 126, 58), pixmap=picture)
    assert refusal(claim_of(budget("")), page) == "foreign_content"


def test_a_table_past_the_paper_is_refused():
    assert refusal(claim_of(budget(), left_pt=200), page_of(budget())) == "off_page"


def test_a_border_that_is_not_drawn_is_refused():
    unruled = table([["구분", "2024"], ["합계 금액", "△1,200"]], borders=UNRULED)
    assert refusal(claim_of(budget()), page_of(unruled)) == "rule_missing"


def test_a_merge_that_the_page_does_not_show_is_refused():
    merged = table([[cell("구분", col_span=2)], ["가", "나"]])
    assert refusal(claim_of(merged), page_of(table([["구분", ""], ["가", "나"]]))) == (
        "rule_unexpected"
    )


def test_a_bar_an_underline_or_a_white_line_does_not_divide_a_cell():
    claimed = budget(TextRun("12", replace(font(), underline=True)), "")
    page = page_of(claimed)
    page.draw_line((20, 50), (100, 50), width=5)
    page.draw_line((160, 20), (160, 40), color=(1, 1, 1))
    page.draw_line((100, 53.9), (180, 53.9), width=0.3)
    assert texts(verified(claim_of(claimed), page).table)[1] == ["", "12"]


def test_a_table_that_shows_nothing_is_refused():
    blank = table([["", ""], ["", ""]], borders=UNRULED)
    assert refusal(claim_of(blank), page_of(blank)) == "nothing_visible"


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ([TextRun("0", WHITE), "0.5"], "0.5"),
        (["1.5", TextRun("0", WHITE)], "1.5"),
        (["10", TextRun(",", WHITE), "20"], "10 20"),
        (TextRun("비밀", WHITE), ""),
        (["12", TextRun("①", WHITE, stand_in=True)], "12"),
        (["합계", TextRun("메모", font(size_pt=1))], "합계"),
        (cell(TextRun("비밀", font(color="#336699")), fill="#336699"), ""),
        (cell(TextRun("제목", WHITE), fill="#336699"), "제목"),
        (TextRun("노랑", font(color="#ffff00")), "노랑"),
    ],
)
def test_text_that_the_document_hides_is_not_in_the_label(content, shown):
    fragment = verified(claim_of(budget(content)), page_of(budget(content)))
    assert fragment.table.cells[3].text == shown
    assert [word.text for word in fragment.words if word.cell == 3] == shown.split()


def test_white_text_on_a_dark_page_is_in_the_label():
    claimed = budget(TextRun("제목", WHITE))
    page = page_of(claimed)
    page.draw_rect((100, 40, 180, 60), color=None, fill=(0.2, 0.2, 0.5), overlay=False)
    assert verified(claim_of(claimed), page).table.cells[3].text == "제목"


def test_hidden_text_that_an_outline_gives_away_is_refused():
    claimed = budget(TextRun("비밀", WHITE))
    page = page_of(claimed)
    write(page, 104, 54, "비밀", render_mode=1)
    assert refusal(claim_of(claimed), page) == "hidden_text_shows"


def test_text_too_faint_to_call_shown_or_hidden_is_refused():
    faint = budget(TextRun("12", font(color="#eeeeee")))
    assert refusal(claim_of(faint), page_of(faint)) == "no_ink"


def test_superscripts_follow_the_text_that_is_left():
    claimed = budget([TextRun("00", WHITE), "304.0", superscript("6)")])
    amount = verified(claim_of(claimed), page_of(claimed)).table.cells[3]
    assert (amount.text, amount.superscripts) == ("304.06)", ((5, 7),))


def test_a_note_mark_printed_as_a_digit_is_refused():
    claimed = budget(["123", superscript("1")])
    assert refusal(claim_of(claimed), page_of(budget("1231"))) == "superscript_differs"


def test_a_cut_cell_holds_only_its_letters():
    whole = claim_of(budget([paragraph("첫 줄"), paragraph("둘째 줄")]))
    cut = Claim(whole.table, 1, 0, (*whole.cells[:3], replace(whole.cells[3], letters=(2, 5))))
    assert verified(cut, page_of(budget("둘째 줄"))).table.cells[3].text == "둘째 줄"
    assert refusal(cut, page_of(budget("첫 줄"))) == "text_differs"


def test_a_flagged_cell_may_hold_more_but_not_less_than_its_text():
    claimed = budget([Equation(Placement(), "x"), "x축"])
    fragment = verified(claim_of(claimed), page_of(budget("x=1 x축")))
    assert fragment.table.cells[3].flags == ("equation",)
    assert fragment.words[-1].text == "x축"
    assert fragment.words[-1].box.x0 > 120
    assert refusal(claim_of(claimed), page_of(budget("x=1"))) == "text_differs"


def test_a_paragraph_after_an_object_keeps_its_own_first_letter():
    claimed = budget([paragraph("가", Equation(Placement(), "*x")), paragraph("*나")])
    page = page_of(budget("가*x *나"))
    note = verified(claim_of(claimed), page).words[-1]
    assert (note.text, note.box.x0 > 120) == ("*나", True)
