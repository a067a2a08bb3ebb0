import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from hwpgt.parsers.table_transformer import Found
from hwpgt.parsers.tatr import (
    COLUMN,
    HEADER,
    ROW,
    SPANNING,
    cell_lines,
    find_ink,
    found_to_grid,
    outlines,
)
from hwpgt.table import Box

ROWS = [Found(ROW, 0.9, Box(20, 20, 520, 82)), Found(ROW, 0.9, Box(20, 82, 520, 125))]
COLS = [Found(COLUMN, 0.9, Box(20, 20, 300, 125)), Found(COLUMN, 0.9, Box(300, 20, 520, 125))]


@pytest.fixture(scope="module")
def ink(draw_table):
    return find_ink(draw_table([["구분", "금액"], ["합계", "1,200"]]))


def test_edges_move_to_the_rules(ink):
    assert [cell.box for cell in found_to_grid(ROWS + COLS, ink).cells] == [
        (11, 11, 271, 71),
        (271, 11, 531, 71),
        (11, 71, 271, 131),
        (271, 71, 531, 131),
    ]


def test_doubles_doubts_and_blank_margins_make_no_rows(ink):
    extras = [
        Found(ROW, 0.8, Box(20, 30, 520, 80)),
        Found(ROW, 0.3, Box(20, 0, 520, 25)),
        Found(COLUMN, 0.9, Box(520, 20, 540, 125)),
    ]
    assert found_to_grid(extras + ROWS + COLS, ink) == found_to_grid(ROWS + COLS, ink)


def test_a_blank_ruled_row_stays(draw_table):
    form = find_ink(draw_table([["성명", "주소"], ["", ""]]))
    assert found_to_grid(ROWS + COLS, form).n_rows == 2


def test_of_two_spans_that_cross_the_surer_wins(ink):
    marks = [
        Found(SPANNING[0], 0.6, Box(20, 20, 300, 125)),
        Found(SPANNING[0], 0.9, Box(20, 20, 520, 82)),
        Found(HEADER, 0.9, Box(20, 20, 520, 82)),
    ]
    cells = found_to_grid(ROWS + COLS + marks, ink).cells
    assert [(c.row_span, c.col_span, c.header) for c in cells] == [
        (1, 2, True),
        (1, 1, False),
        (1, 1, False),
    ]


boxes = st.builds(
    lambda x, y, width, height: Box(x, y, x + width, y + height),
    st.floats(-50, 560),
    st.floats(-50, 150),
    st.floats(0, 600),
    st.floats(0, 160),
)
labels = st.sampled_from([ROW, COLUMN, HEADER, *SPANNING])


@given(st.lists(st.builds(Found, labels, st.floats(0.4, 1), boxes), min_size=8, max_size=30))
def test_any_output_of_the_model_gives_a_grid_that_can_be_read(ink, found):
    for cell in found_to_grid(found, ink).cells:
        assert 0 <= cell.box.x0 <= cell.box.x1 <= 542
        assert 0 <= cell.box.y0 <= cell.box.y1 <= 142
        assert len(cell_lines(ink, cell.box)) <= 2


def test_a_dotted_rule_is_no_text_but_a_dash_is(draw_table):
    image = draw_table([["구분", "금액", "비고"], ["", "-", "스포츠 그릇"]])
    for x in range(20, 260, 6):
        ImageDraw.Draw(image).line((x, 100, x + 2, 100), "black", 2)
    ink = find_ink(image)
    cells = [Box(11 + 260 * col, 71, 271 + 260 * col, 131) for col in range(3)]
    assert [len(cell_lines(ink, cell)) for cell in cells] == [0, 1, 1]


def test_a_detected_box_grows_to_the_tables_rules_and_is_kept_once(draw_table, budget):
    page = Image.new("RGB", (1300, 600), "white")
    page.paste(draw_table(budget), (100, 200))
    [box] = outlines([Box(200, 225, 1070, 495), Box(200, 225, 700, 495)], find_ink(page))
    assert box == pytest.approx((111, 211, 1151, 511), abs=2)


def test_a_column_in_a_gap_is_dropped_though_a_header_spans_it(ink):
    cols = [
        Found(COLUMN, 0.9, Box(x0, 20, x1, 125)) for x0, x1 in [(20, 255), (255, 330), (330, 520)]
    ]
    header = Found(SPANNING[0], 0.9, Box(255, 20, 520, 82))
    assert found_to_grid([*ROWS, *cols, header], ink) == found_to_grid(ROWS + COLS, ink)
