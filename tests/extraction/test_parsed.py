"""The rules on a parser's grid. Tables are drawn here, with Latin letters in Pillow's own font."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.extraction.looks import MeasuredLook, Sides, estimate_words, measure_looks
from hwpgt.extraction.parsed import UNDECIDED, read_parsed, relabelled, table_records
from hwpgt.formats.stored_images import encode_png
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.pdf.colors import PAPER
from hwpgt.table import Box, Cell, Table

REGIONS = "#AREA|#2030|#2031; !NORTH|412|430; _CITY|120|131; !SOUTH|305|298; _CITY|140|142"


def grid(drawing):
    rows = [[text.strip() for text in row.split("|")] for row in drawing.split(";")]
    cells = [
        Cell(y, x, text=text, box=Box(10 + 200 * x, 10 + 70 * y, 210 + 200 * x, 80 + 70 * y))
        for y, row in enumerate(rows)
        for x, text in enumerate(row)
    ]
    return Table(len(rows), len(rows[0]), tuple(cells))


def picture(drawing, paper=PAPER):
    """`#` shades, `!` is bold, `+` is large and `_` indents. Only level rules are drawn."""
    marked = grid(drawing)
    image = Image.new("RGB", (20 + 200 * marked.n_cols, 20 + 70 * marked.n_rows), paper)
    draw = ImageDraw.Draw(image)
    for cell in marked.cells:
        x0, y0, x1, _ = cell.box
        if "#" in cell.text:
            draw.rectangle(cell.box, tuple(level - 40 for level in paper))
        draw.line((x0, y0, x1, y0), "black", 2)
        font = ImageFont.load_default(40 if "+" in cell.text else 26)
        at = (x0 + 12 + 30 * ("_" in cell.text), y0 + 6)
        draw.text(at, cell.text.lstrip("#!+_"), "black", font, stroke_width="!" in cell.text)
    cells = tuple(replace(cell, text=cell.text.lstrip("#!+_")) for cell in marked.cells)
    return image, replace(marked, cells=cells)


def records(drawing, above=""):
    table = grid(drawing)
    return table_records(table, [MeasuredLook()] * len(table.cells), above)


@pytest.mark.parametrize("paper", [PAPER, (225, 218, 200)])
def test_looks_are_measured_against_the_paper_and_the_usual_text(paper):
    looks = measure_looks(*picture("#AREA|+BIG; !NORTH|412; _CITY|120; TOWN|", paper))
    assert [look.fill != PAPER for look in looks] == [True] + [False] * 7
    assert [look.bold for look in looks] == [False, False, True] + [False] * 5
    assert [look.size > 1.25 for look in looks] == [False, True] + [False] * 6
    assert looks[4].indent > looks[6].indent + 1
    assert (looks[2].ruled, looks[7].ruled) == (Sides(top=True, bottom=True), Sides(top=True))


def test_words_are_spread_over_the_lines_of_the_ink():
    image, table = picture("AB CD\nEFGH|")
    flat = replace(table, cells=(replace(table.cells[0], text="AB CD EFGH"), table.cells[1]))
    first, second, third = (word.box for word in estimate_words(image, flat))
    assert first.x1 < second.x0
    assert first.y1 == second.y1 < third.y0
    assert third.x0 == pytest.approx(first.x0, abs=3)


def test_cells_without_boxes_cannot_be_measured():
    with pytest.raises(HwpgtError, match="no boxes"):
        measure_looks(Image.new("L", (9, 9)), Table(1, 1, (Cell(0, 0, text="a"),)))


def test_indents_in_the_picture_give_parents():
    image, table = picture(REGIONS)
    found = table_records(table, measure_looks(image, table))
    assert [" > ".join(each.row_headers) for each in found[::2]] == [
        *("NORTH", "NORTH > CITY", "SOUTH", "SOUTH > CITY")
    ]
    assert (found[3].cell, found[3].column_headers, found[3].number) == ((2, 2), ("2031",), 131)
    assert table.cells[8].box.holds(*found[3].box.centre)


def test_rows_from_another_page_are_read_wherever_their_boxes_are():
    image, table = picture(REGIONS)
    looks = measure_looks(image, table)
    cells = (replace(c, box=c.box.moved(90, -200)) if c.row > 2 else c for c in table.cells)
    joined = replace(table, cells=tuple(cells))
    assert [replace(each, box=None) for each in table_records(joined, looks)] == [
        replace(each, box=None) for each in table_records(table, looks)
    ]


def test_a_record_is_as_doubtful_as_its_value_and_its_headers():
    table = grid("구분|봄|가을; 쌀|1|2")
    cells = [replace(cell, confidence=0.9) for cell in table.cells]
    cells[2] = replace(cells[2], confidence=0.5, doubts=("text",))
    spring, autumn = table_records(replace(table, cells=tuple(cells)), [MeasuredLook()] * 6)
    assert (spring.confidence, spring.doubtful) == (0.729, False)
    assert (autumn.confidence, autumn.doubtful, autumn.doubts) == (0.405, True, ("text",))


def test_an_undecided_table_gives_its_values_as_doubtful():
    found = records("1,000|2,000; 3,000|")
    assert [(each.number, each.doubts) for each in found] == [
        (number, (UNDECIDED,)) for number in (1000, 2000, 3000)
    ]
    assert read_parsed(Table(0, 0, ()), ()).undecided == "no_words"


@pytest.mark.parametrize(
    ("value", "other", "number", "unit"),
    [
        ("△1,234", "5", -1234, "억원"),
        ("△1.5", "▽2", 1.5, "억원"),
        ("▼3", "5", -3, "억원"),
        ("1,234,\n567", "5", 1234567, "억원"),
        ("12,34\n5", "5", 12345, "억원"),
        ("12\n3,456", "5", None, "억원"),
        ("1,234\n(5.6)", "5", 1234, "억원"),
        ("(7,310)", "5", -7310, "억원"),
        ("(7,310)", "(5)", 7310, "억원"),
        ("1,200천원", "5", 1200, "천원"),
        ("1억 2천만원", "5", 120_000_000, "원"),
        ("12.5%", "5", 12.5, "%"),
        ("신규", "5", None, None),
    ],
)
def test_numbers(value, other, number, unit):
    found = records(f"구분|봄|가을; 쌀|{value}|{other}; 밀|1|2", "(단위: 억원)")[0]
    assert (found.number, found.unit) == (number, unit)


def test_only_the_part_of_a_header_that_holds_for_the_value_is_given():
    across = records("|23.3/4|4/4|5.24일; 쌀|1.5|2.5|3.5")
    assert [each.column_headers for each in across] == [
        ("23.3/4",),
        ("23", "4/4"),
        ("23", "5.24일"),
    ]
    down = records("구분|값; 2024. 12|1.5; 2025. 1|2.5; 2|3.5")
    assert [each.row_headers for each in down] == [("2024. 12",), ("2025. 1",), ("2025", "2")]
    rates = records("구분|값; 금리(3년, AA)|1.5; (3년, BBB)|2.5")
    assert rates[1].row_headers == ("금리", "(3년, BBB)")


def test_a_column_of_units_gives_each_row_its_own():
    found = records("품명|단위|수량|단가; 의자|개|4|900; 쌀|kg|20|50", "(단위: 원)")
    assert [each.unit for each in found if each.number] == ["개", "원", "kg", "원"]


def test_a_unit_that_is_only_a_guess_is_doubtful():
    [found] = records("구분|봄; 쌀|12", "(단위: 명, 건)")
    assert (found.unit, found.doubts) == ("명", ("unit_unclear",))


def test_the_title_is_in_the_table_or_over_it():
    assert records("구분|봄; 쌀|1", "<표 3> 쌀값 (단위: 원)")[0].title == "<표 3> 쌀값"
    assert records("구분|봄; 쌀|1", "다음과 같이 올랐습니다.\n(단위: 원)")[0].title is None
    assert records("쌀값|(단위: 원); 구분|봄; 쌀|1", "개요")[0].title == "쌀값"


def test_a_stored_row_is_labelled_again_from_its_image():
    image, table = picture(REGIONS)
    words = [{"text": w.text, "box": w.box, "cell": w.cell} for w in estimate_words(image, table)]
    row = table.to_dict() | {"kind": "data", "ruling": "partial", "fragment": 0, "words": words}
    row = relabelled(row | {"image": {"bytes": encode_png(np.asarray(image))}})
    assert [cell["role"] for cell in row["cells"][2:5]] == ["column_header", "row_header", "value"]
    assert Extraction.from_dict(row).has_classes


def test_the_shared_cases_pass_from_their_images(shared):
    parser = load_parser(DEFAULT_PARSER, ParserOptions(device="cpu"))

    def case(name):
        image = Image.open(shared / "cases" / name / "input.png")
        [parsed] = parser.parse_crops([image])
        [table] = parsed.tables
        expected = json.loads((shared / "cases" / name / "expected.json").read_text("utf-8"))
        return table_records(table, measure_looks(image, table, parsed.words)), expected

    found, expected = case("indent")
    assert [" > ".join(each.row_headers) for each in found[::2]] == expected["row_headers"]
    found, expected = case("corner-unit")
    assert [each.unit for each in found] == [expected["unit"]] * 6
