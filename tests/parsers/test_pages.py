from PIL import Image

from hwpgt.parsers.base import Parsed, ReadWord
from hwpgt.parsers.pages import parse_detected
from hwpgt.table import Box, Cell, Table

PAGE = Image.new("RGB", (595, 842), "white")
BOXES = [Box(100, 100, 200, 150), Box(0, 300, 400, 500)]
INSIDE = Box(4, 4, 14, 14)
ANSWER = Parsed((Table(1, 1, (Cell(0, 0, box=INSIDE),)),), words=(ReadWord("a", INSIDE, 1, 0, 0),))


def test_answers_on_crops_come_back_in_the_pages_pixels():
    sizes = []

    def parse_crops(crops):
        sizes.extend(crop.size for crop in crops)
        return [ANSWER] * len(crops)

    [page] = parse_detected([PAGE], lambda _: BOXES, parse_crops)
    assert sizes == [(108, 58), (404, 208)]
    assert [table.box for table in page.tables] == BOXES
    on_page = [Box(100, 100, 110, 110), Box(4, 300, 14, 310)]
    assert [table.cells[0].box for table in page.tables] == on_page
    assert [(word.table, word.box) for word in page.words] == list(enumerate(on_page))


def test_a_failed_table_is_reported_and_leaves_the_others_of_its_page():
    [page] = parse_detected([PAGE], lambda _: BOXES, lambda _: [Parsed(error="no"), ANSWER])
    assert [table.box for table in page.tables] == BOXES[1:]
    assert page.error == "1 of the page's 2 tables failed: no"


def test_a_page_on_which_one_table_timed_out_keeps_no_text_so_that_it_is_tried_again():
    answers = [Parsed(raw="nonsense", error="not understood"), Parsed(error="timed out")]
    [page] = parse_detected([PAGE], lambda _: BOXES, lambda _: answers)
    assert page == Parsed(error="2 of the page's 2 tables failed: timed out")


def test_a_page_whose_tables_all_failed_says_why():
    [page] = parse_detected([PAGE], lambda _: BOXES[:1], lambda _: [Parsed(raw="x", error="no")])
    assert page == Parsed(raw="x", error="no")


def test_a_part_that_gives_no_table_is_named_in_a_warning():
    answers = [Parsed(), Parsed(warnings=("was left out",))]
    [page] = parse_detected([PAGE], lambda _: BOXES, lambda _: answers)
    assert page.warnings == (
        "the part at [100, 100, 200, 150] looks like a table, but none was read in it",
        "the part at [0, 300, 400, 500] was left out",
    )
