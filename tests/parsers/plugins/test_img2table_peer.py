import pytest
from PIL import Image, ImageDraw

from hwpgt.parsers.load import load_parser
from hwpgt.parsers.plugins.img2table_peer import _paper_colour

pytest.importorskip("img2table")


@pytest.fixture(scope="module")
def parser():
    return load_parser("img2table")


def test_a_word_that_it_blanks_is_not_written_as_none(parser, draw_table, budget):
    rows = [*budget[:2], ["운영비", "34,600  |", "L  30,125", "4,475  *"], *budget[3:]]
    [table] = parser.parse_crops([draw_table(rows)])[0].tables
    assert table.slots()[2][1].text == "34,600"
    assert not [cell.text for cell in table.cells if "None" in cell.text]


def test_a_skewed_table_is_read_and_boxed_where_it_lies(parser, draw_table, budget):
    page = Image.new("RGB", (1400, 1600), "white")
    page.paste(draw_table(budget), (60, 100))
    page = page.rotate(3, Image.Resampling.BICUBIC, fillcolor="white")
    [table] = parser.parse_pages([page])[0].tables
    assert (table.n_rows, table.n_cols) == (5, 4)
    assert table.slots()[2][1].text == "34,600"
    assert table.box == pytest.approx(page.point(lambda level: 255 - level).getbbox(), abs=5)


def test_a_cell_that_spans_both_ways_stays_one_cell(parser, draw_table, budget):
    image = draw_table(budget)
    # The rules and text inside the four cells at the top left.
    ImageDraw.Draw(image).rectangle((13, 13, 529, 129), "white")
    [table] = parser.parse_crops([image])[0].tables
    assert (table.cells[0].row_span, table.cells[0].col_span) == (2, 2)


def test_a_crop_is_padded_with_its_paper_but_not_with_its_outer_rule():
    scan = Image.new("RGB", (40, 20), (232, 230, 224))
    assert _paper_colour(scan) == (232, 230, 224)
    ImageDraw.Draw(scan).rectangle((0, 0, 39, 19), outline="black")
    assert _paper_colour(scan) == (255, 255, 255)
