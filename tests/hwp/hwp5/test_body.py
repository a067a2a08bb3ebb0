import struct

import pytest

from hwpgt.hwp.read import read_document
from hwpgt.hwp.styles import Fill
from hwpgt.table import Box
from tests.hwp.stored import (
    anchored,
    control,
    deflated,
    first_cell,
    grid,
    hwp5,
    hwp5_cell,
    listed,
    para,
    stream,
    string,
    tables,
    texts,
    wide,
)

DELETED, INSERTED = 0x11, 0x10


def one_cell(text):
    return anchored(grid([para(text)]))


def click_here(guide, edited=False):
    command = f"Clickhere:set:9:Direction:wstring:{len(guide)}:{guide} HelpState:wstring:0: "
    return control("%clk", struct.pack("<Ix", edited << 15) + string(command))


def shape(kind, *children, move=(0, 0), rest=b""):
    matrix = struct.pack("<6d", 2, 0, move[0], 0, 2, move[1])
    sizes = struct.pack("<12xii22xH", 1000, 500, 0)
    return (76, kind.encode()[::-1] + sizes + matrix + rest, *children)


@pytest.mark.parametrize(
    ("stored", "text", "flags"),
    [
        (f"가{wide(9)}나\n다\x18라\x1e마\x1f바", "가\t나\n다-라\u00a0마\u2002바", ()),
        ("\u0100\u0d00\u2000!", "\u0100\u0d00\u2000!", ()),
        ("𠀀😀", "𠀀😀", ()),
        ("가\ud800나", "가\ufffd나", ("symbol",)),
        ("\ua854책\ua855", "『책』", ()),
        ("\ua960\u1161", "\ua960\u1161", ()),
        ("\ua099", "\U000f0099", ("symbol",)),
    ],
)
def test_characters(stored, text, flags):
    assert first_cell(hwp5_cell(para(stored))) == (text, (), flags)


@pytest.mark.parametrize(
    ("field", "typed", "printed"),
    [
        (click_here("이름"), "이름", "()"),
        (click_here("이름", edited=True), "이름", "(이름)"),
        (click_here("이름"), "홍길동", "(홍길동)"),
        (control("%hlk", bytes(5) + string("http://example.invalid")), "누리집", "(누리집)"),
    ],
)
def test_only_an_untouched_guide_is_left_out(field, typed, printed):
    assert first_cell(hwp5_cell(para(f"({wide(3)}{typed}{wide(4)})", field))).text == printed


def test_a_note_leaves_a_raised_mark_and_no_text():
    note = control("fn  ", struct.pack("<IHHI4x", 2, 0, ord(")"), 0), *listed(para("잠정치")))
    assert first_cell(hwp5_cell(para(f"123{wide(17)}", note))) == ("1232)", ((3, 5),), ())


@pytest.mark.parametrize("code", [15, 23])
def test_a_hidden_comment_and_its_tables_are_absent(code):
    comment = control("tcmt", b"", *listed(one_cell("비밀")))
    assert texts(hwp5_cell(para(f"가{wide(code)}나", comment))) == [["가나"]]


def test_a_memo_and_its_tables_are_absent():
    body = (*one_cell("본문"), (93, bytes(4)), *listed(one_cell("메모")))
    assert texts(hwp5(body)) == [["본문"]]


def test_tracked_deletions_take_text_tables_and_paragraph_ends():
    first = para("가나다라", ranges=[(0, 1, INSERTED), (1, 2, DELETED), (3, 5, DELETED)])
    second = para(f"{wide(11)}마", grid([para("삭제")]), ranges=[(0, 8, DELETED)])
    assert texts(hwp5_cell(first, second)) == [["가다마"]]


@pytest.mark.parametrize(
    ("view_text", "expected"),
    [(deflated(stream([one_cell("보임")])), "보임"), (b"\xff" * 300, "본문"), (b"", "본문")],
)
def test_plain_view_text_is_read_unless_it_is_a_stub(view_text, expected):
    data = hwp5(one_cell("본문"), flags=1 | 1 << 14, ViewText={"Section0": view_text})
    assert texts(data) == [[expected]]


def test_sections_go_by_number():
    sections = {f"Section{n}": deflated(stream([one_cell(str(n))])) for n in range(12)}
    assert texts(hwp5(n_sections=12, BodyText=sections)) == [[str(n)] for n in range(12)]


def test_tables_are_found_wherever_they_sit():
    box = shape("$rec", *listed(one_cell("글상자"), header=bytes(12)), (79, bytes(33)))
    body = anchored(
        control("secd", struct.pack("<I", 1 << 29), *listed(one_cell("바탕쪽"))),
        control("head", bytes(4), *listed(one_cell("머리말"))),
        control("foot", bytes(4), *listed(one_cell("꼬리말"))),
        control("en  ", bytes(16), *listed(one_cell("미주"))),
        control("gso ", bytes(40), shape("$con", box, rest=b"\1\0")),
        grid([one_cell("안")], caption=one_cell("캡션")),
    )
    last_page = listed(one_cell("끝쪽"))
    found = [cells[0] for cells in texts(hwp5((*body, *last_page)))]
    assert found == ["바탕쪽", "머리말", "꼬리말", "미주", "글상자", "", "캡션", "안", "끝쪽"]


def test_a_group_is_flattened_with_its_transforms():
    line = shape("$lin", (78, struct.pack("<4i", 0, 500, 1000, 0)), move=(300, 100))
    data = hwp5(anchored(control("gso ", bytes(40), shape("$con", line, rest=b"\1\0"))))
    (figure,) = read_document(data).sections[0].paragraphs[0].items[0].shapes
    assert (figure.box_pt, figure.points_pt) == (Box(3, 1, 23, 11), ((3, 11), (23, 1)))


def test_line_starts_count_printed_characters():
    # Stored: 가 0, tab 1, 😀 9, field 11, guide 19, its end 21, 나 29, 다 30.
    text = f"가{wide(9)}😀{wide(3)}이름{wide(4)}나다"
    cell = para(text, click_here("이름"), line_starts=(0, 9, 11, 29, 30, 99))
    (paragraph,) = tables(hwp5_cell(cell))[0].cells[0].paragraphs
    assert [line.start for line in paragraph.lines] == [0, 2, 3, 3, 4, 5]


def test_a_zone_is_row_first_and_its_blank_sides_erase_nothing():
    solid, thick, blank = b"\1\0" + bytes(4), b"\1\x0a" + bytes(4), bytes(6)
    own = (20, bytes(2) + solid * 4 + blank + bytes(4))
    zone = (20, bytes(2) + thick + blank * 4 + struct.pack("<IIIi", 1, 0xFF, 0, -1))
    table = grid([para(), para(), para()], [para(), para(), para()], zones=[(0, 1, 0, 2, 2)])
    looks = [c.border_fill for c in tables(hwp5(anchored(table), styles=[own, zone]))[0].cells]
    assert [look.fill for look in looks] == [None, *[Fill("#ff0000")] * 2, None, None, None]
    assert [look.left.width_pt for look in looks[:3]] == [0.28, 2.83, 0.28]
    assert all(look.top and look.right for look in looks)


def test_a_border_whose_kind_is_unset_is_not_drawn():
    style = (20, bytes(2) + b"\xff\0" + bytes(4) + (b"\1\0" + bytes(4)) * 3 + bytes(10))
    [cell] = tables(hwp5(anchored(grid([para()])), styles=[style]))[0].cells
    assert (cell.border_fill.left, cell.border_fill.right.kind) == (None, "solid")


def test_an_old_short_paragraph_shape_and_numbering():
    shape = (25, struct.pack("<I6i3H8x", 2 << 23, 4000, 0, -1000, 0, 201, 130, 0, 1, 0))
    level = struct.pack("<I4xi", 8 << 5, -1) + string("^1)")
    data = hwp5_cell(para("하나"), para("둘"), styles=[shape, (23, level * 7 + b"\3\0")])
    style = tables(data)[0].cells[0].paragraphs[0].style
    # The list starts at 3, which the paragraph that holds the table takes.
    assert texts(data) == [["라) 하나\n마) 둘"]]
    assert (style.margins, style.indent_pt, style.line_spacing) == ((20, 0, 0, 5), -5, 130)


def test_controls_that_print_as_text():
    settings = "Caption:wstring:6:R&&D 예 Value:int:1 "
    cell = anchored(
        control("atno", struct.pack("<IH3H", 4 | 2 << 4, 14, 0, ord("<"), ord(">"))),
        control("tcps", string("\U000f0289\U000f0298") + bytes(4)),
        control("form", bytes(40), (91, b"tbc+tbc+" + bytes(4) + string(settings))),
    )
    assert first_cell(hwp5_cell(cell)) == ("<XIV>⑯☑ R&D 예", (), ())


def test_a_writer_that_marks_no_last_paragraph_is_read():
    assert texts(hwp5(anchored(grid([para("가", last=False)]), last=False))) == [["가"]]
