from pathlib import Path

import pytest

from hwpgt.hwp.document import Columns, Equation
from hwpgt.hwp.read import read_document
from hwpgt.hwp.styles import Border, Fill, ScriptStyle, TabStop
from hwpgt.hwp.text import native_grid, paragraphs_text
from hwpgt.table import Box, Cell
from tests.hwp.stored import refusal, texts

FEATURES = Path(__file__).with_name("features.hml").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def section():
    return read_document(FEATURES.encode()).sections[0]


def test_grid_and_text(section):
    table = section.paragraphs[0].items[0]
    assert native_grid(table).cells == (
        Cell(0, 0, 1, 2, "나. 구\u00a0분\n계\t끝", header=True),
        Cell(1, 0, text="▪ 1233)", superscripts=((5, 7),)),
        Cell(1, 1, text="⑫☑ 동의"),
        Cell(2, 0, flags=("picture",)),
        Cell(2, 1, text="m2", superscripts=((1, 2),)),
    )
    assert (paragraphs_text(table.caption.paragraphs).text, table.caption.side) == (
        "표 IV",
        "bottom",
    )
    assert (table.page_break, table.placement.x_align) == ("between_rows", "center")


def test_styles(section):
    (paragraph,) = section.paragraphs
    style, look = paragraph.style, paragraph.items[0].cells[0].border_fill
    assert (section.page.width_pt, section.page.margins.left) == (841.88, 21)
    assert paragraph.columns == Columns(2, 8)
    assert paragraph.end_style.scripts[0] == ScriptStyle("맑은 고딕", 0.9, -0.05)
    assert (style.align, style.indent_pt, style.margins.left) == ("divide", -10, 11)
    assert (style.line_spacing, style.line_spacing_kind) == (15, "fixed")
    assert style.tabs == (TabStop(100, "right", leader=True),)
    assert (look.top, look.fill) == (Border("double", 1.42, "#ff0000"), Fill("#0000ff"))


def test_objects(section):
    table, group, equation = section.paragraphs[0].items
    (picture,) = table.cells[3].paragraphs[0].items[0].shapes
    assert picture.image.data.startswith(b"\x89PNG")
    assert picture.image_crop == Box(0.5, 0, 1, 1)
    assert group.shapes[0].box_pt == Box(5, 1, 45, 21)
    assert group.shapes[1].points_pt == ((0, 30), (90, 0))
    assert equation == Equation(equation.placement, "a over b")


@pytest.mark.parametrize(
    ("name", "codec"), [("UTF-16", "utf-16"), ("UTF-8", "utf-8-sig"), ("EUC-KR", "euc-kr")]
)
def test_encodings(name, codec):
    assert texts(FEATURES.replace("UTF-8", name).encode(codec)) == texts(FEATURES.encode())


def test_the_only_entity_is_the_no_break_space():
    def declared(entity):
        body = FEATURES.replace("<NBSPACE/>", "&nbsp;")
        return body.replace(
            "<HWPML", f"<!DOCTYPE HWPML [\n<!ENTITY nbsp {entity}>\n]>\n<HWPML"
        ).encode()

    assert texts(declared('"&#160;"')) == texts(FEATURES.encode())
    assert refusal(declared('"other"')) == "unsafe_xml"
    assert refusal(FEATURES.encode()[:-900]) == "truncated"
