from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwpgt.hwp.styles import Margins, PageSetup
from hwpgt.hwp.text import cell_text
from hwpgt.synth.build import cell, document, table
from tests.render.drawing import fragments, letters_of, outline, pages_of

SHORT_PAGE = PageSetup(400, 200, Margins(40, 40, 20, 20), 0, 0)


def numbered(count, **options):
    rows = [["구분", "금액"], *([f"항목{i}", f"{i},000"] for i in range(count))]
    return table(rows, header_rows=1, **options)


def test_a_table_keeps_its_stored_size_until_text_needs_more():
    made = table([["가", "나"], ["가\n나\n다", ""]], widths_pt=[50, 70], heights_pt=20)
    [(_, cells)] = fragments(document(made), made)
    sizes = [(placed.box_pt.width, placed.box_pt.height) for placed in cells]
    assert sizes[1] == pytest.approx((70, 20))
    assert sizes[2] == pytest.approx((50, 13 + 13 + 10 + 2 * 1.41))


def test_header_rows_repeat_and_no_other_row_does():
    made = numbered(20, page_break="between_rows")
    parts = fragments(document(made, page=SHORT_PAGE), made)
    assert [page for page, _ in parts] == [0, 1, 2]
    assert all(letters_of(cells[0]) == "구분" for _, cells in parts)
    body = [letters_of(p) for _, cells in parts for p in cells[2:] if p.cell.col == 0]
    assert body == [f"항목{i}" for i in range(20)]


def test_a_table_that_may_not_break_moves_whole_to_the_next_page():
    made = numbered(5, page_break="never")
    [(page, _)] = fragments(document(*["가"] * 5, made, page=SHORT_PAGE), made)
    assert page == 1


@pytest.mark.parametrize("options", [{"page_break": "never"}, {"inline": True}])
def test_a_table_taller_than_the_paper_is_cut_whatever_it_asks(options):
    made = numbered(20, **options)
    parts = fragments(document(made, page=SHORT_PAGE), made)
    assert len(parts) == 3
    assert all(outline(cells).y1 <= SHORT_PAGE.height_pt for _, cells in parts)


def test_a_nested_table_is_cut_with_its_parent():
    inner = numbered(20)
    outer = table([[inner]], widths_pt=[200])
    made = document(outer, page=SHORT_PAGE)
    inner_parts, outer_parts = fragments(made, inner), fragments(made, outer)
    assert len(inner_parts) == len(outer_parts) > 1
    for (_, inside), (_, around) in zip(inner_parts, outer_parts, strict=True):
        assert outline(inside).clipped(outline(around)) == outline(inside)


def test_the_page_grows_for_a_table_wider_than_the_paper():
    made = table([["가", "나"]], widths_pt=[300, 300])
    [laid_out] = pages_of(document(made, page=SHORT_PAGE))
    assert laid_out.width_pt > outline(laid_out.canvas.tables[0].cells).x1 >= 600


def test_vertical_text_runs_down_one_column():
    made = table([["가나다"]], widths_pt=[20], heights_pt=60)
    made = replace(made, cells=(replace(made.cells[0], vertical_text=True),))
    texts = pages_of(document(made))[0].canvas.texts
    assert [text.text for text in texts] == ["가", "나", "다"]
    assert len({text.x for text in texts}) == 1
    assert [text.baseline - texts[0].baseline for text in texts] == pytest.approx([0, 10, 20])


lines = st.integers(0, 25).map(lambda n: "\n".join(f"줄{i}" for i in range(n)))


@settings(max_examples=60)
@given(
    groups=st.lists(
        st.tuples(lines, st.lists(lines, min_size=1, max_size=3)), min_size=1, max_size=4
    ),
    page_break=st.sampled_from(["never", "between_rows", "inside_cells"]),
    before=st.integers(0, 9),
    height=st.sampled_from([5, 20, 90, 300]),
)
def test_fragments_print_each_letter_once_inside_its_cell(groups, page_break, before, height):
    rows = [["구분", "내용"]]
    for stub, texts in groups:
        rows += [[cell(stub, row_span=len(texts)), texts[0]], *([text] for text in texts[1:])]
    heights = [20] + [height] * (len(rows) - 1)
    made = table(rows, header_rows=1, page_break=page_break, heights_pt=heights)
    printed = {}
    for laid_out in pages_of(document(*[""] * before, made, page=SHORT_PAGE)):
        [(_, _, cells)] = laid_out.canvas.tables
        assert laid_out.height_pt <= SHORT_PAGE.height_pt + 6
        assert sum(p.box_pt.area for p in cells) == pytest.approx(outline(cells).area)
        assert not any(a.box_pt.clipped(b.box_pt).area > 0.01 for a, b in combinations(cells, 2))
        for placed in cells:
            inside = [t.text for t in laid_out.canvas.texts if placed.box_pt.holds(t.x, t.baseline)]
            assert "".join(inside) == letters_of(placed)
            printed.setdefault((placed.cell.row, placed.cell.col), []).append(letters_of(placed))
    for native in made.cells[2:]:
        assert "".join(printed[native.row, native.col]) == "".join(cell_text(native).text.split())
