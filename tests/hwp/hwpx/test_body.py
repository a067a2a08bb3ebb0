import pytest

from hwpgt.hwp.text import cell_text
from tests.hwp.stored import first_cell, hwpx, hwpx_cell, p, refusal, sec, tables, tbl, texts


def field(kind, dirty, inner):
    return (
        f'<ctrl><fieldBegin type="{kind}" dirty="{dirty}">'
        '<parameters><stringParam name="Direction">이름</stringParam></parameters>'
        f"</fieldBegin></ctrl><t>{inner}</t><ctrl><fieldEnd/></ctrl>"
    )


def holding(tag, text):
    return f"<{tag}><subList>{p(tbl([p(text)]))}</subList></{tag}>"


@pytest.mark.parametrize(
    ("content", "text", "flags"),
    [
        ("<t>가<tab/>나<lineBreak/>다<hyphen/>라<nbSpace/>마</t>", "가\t나\n다-라\u00a0마", ()),
        ("<t>가<markpenBegin/>나<!-- x -->&amp;<markpenEnd/>다</t>", "가나&다", ()),
        (field("CLICK_HERE", 0, "이름"), "", ()),
        (field("CLICK_HERE", 1, "이름"), "이름", ()),
        (field("HYPERLINK", 0, "이름"), "이름", ()),
        ('<compose circleType="SHAPE_CIRCLE" composeText="가"/>', "㉮", ()),
        ('<checkBtn caption="예" value="UNCHECKED"/><radioBtn value="CHECKED"/>', "☐ 예 ◉", ()),
        ("<dutmal><mainText>漢</mainText><subText>한</subText></dutmal>", "漢", ("symbol",)),
        ('<ctrl><autoNum num="7" numType="PAGE"/></ctrl>', "7", ("symbol",)),
        ("<t>x</t><equation><script>a over b</script></equation>", "x", ("equation",)),
        ('<pic><img binaryItemIDRef="missing"/></pic>', "", ("picture",)),
        ("<switch><case><chart/></case><default><ole/></default></switch>", "", ("drawing",)),
        ("<switch><case><t>새</t></case><default><t>옛</t></default></switch>", "옛", ()),
    ],
)
def test_cell_text(content, text, flags):
    assert first_cell(hwpx_cell(p(content))) == (text, (), flags)


def test_notes_without_stored_numbers_are_counted():
    note = f"<ctrl><footNote><subList>{p('설명')}</subList></footNote></ctrl>"
    data = hwpx(p(note) + p(tbl([p(f"<t>304.0</t>{note}")])))
    assert first_cell(data) == ("304.02)", ((5, 7),), ())


def test_tracked_deletions_run_across_paragraphs():
    data = hwpx_cell(
        p("<t>가<deleteBegin/>나</t>"),
        p("다"),
        p(tbl([p("삭제")]) + "<t><deleteEnd/>라</t>"),
        p('<t><deleteBegin/>마<deleteEnd paraend="1"/></t>'),
        p("<t><insertBegin/>바<insertEnd/></t>"),
    )
    assert texts(data) == [["가라\n바"]]


def test_tables_are_found_wherever_they_are_printed():
    body = p(
        '<secPr><masterPage idRef="masterpage0"/></secPr>'
        f"<ctrl>{holding('header', '머리말')}{holding('hiddenComment', '숨김')}</ctrl>"
        f"<ctrl>{holding('footNote', '각주')}{holding('fieldBegin', '메모')}</ctrl>"
        f"<container><rect>{holding('drawText', '글상자')}</rect></container>"
        + tbl([p(tbl([p("안")]))], extra=holding("caption", "캡션"))
    )
    data = hwpx(body, parts={"Contents/masterpage0.xml": holding("masterPage", "바탕쪽")})
    found = [cells[0] for cells in texts(data)]
    assert found == ["바탕쪽", "머리말", "각주", "글상자", "", "캡션", "안"]


def test_numbers_run_through_cells_in_document_order():
    styles = (
        '<numberings><numbering id="1" start="1"><paraHead level="1">^1.</paraHead></numbering>'
        '</numberings><paraProperties><paraPr id="1"><heading type="NUMBER" idRef="1"/></paraPr>'
        "</paraProperties>"
    )
    body = p(tbl([p("가", 1), p("나", 1)]), 1) + p("본문", 1) + p(tbl([p("다", 1)]))
    assert texts(hwpx(body, styles)) == [["2. 가", "3. 나"], ["5. 다"]]


@pytest.mark.parametrize(
    "margin",
    [
        '<margin><left value="2000"/></margin>',
        '<switch><case required-namespace="x/HwpUnitChar"><margin><left value="1000"/></margin>'
        '</case><default><margin><left value="2000"/></margin></default></switch>',
        '<switch><case required-namespace="x/HwpUnitChar"><margin><left value="200" unit="CHAR"/>'
        "</margin></case></switch>",
    ],
)
def test_each_way_to_write_a_margin(margin):
    styles = f'<paraProperties><paraPr id="0">{margin}</paraPr></paraProperties>'
    (table,) = tables(hwpx_cell(p("가"), styles=styles))
    assert table.cells[0].paragraphs[0].style.margins.left == 10


def test_line_starts_count_printed_characters():
    lines = "".join(f'<lineseg textpos="{start}"/>' for start in (0, 9, 11, 19, 20))
    cell = p(
        "<t>가<tab/>😀</t><ctrl><bookmark/></ctrl><t>나다</t>",
        0,
        f"<linesegarray>{lines}</linesegarray>",
    )
    (paragraph,) = tables(hwpx_cell(cell))[0].cells[0].paragraphs
    assert [line.start for line in paragraph.lines] == [0, 2, 3, 3, 4]


def test_sections_follow_the_spine_or_else_their_numbers():
    parts = {f"Contents/section{n}.xml": sec(p(tbl([p(str(n))]))) for n in range(11)}
    assert texts(hwpx(n_sections=11, parts=parts)) == [[str(n)] for n in range(11)]
    parts["Contents/content.hpf"] = (
        '<package><manifest><item id="a" href="section2.xml"/>'
        '<item id="b" href="Contents/section1.xml"/></manifest>'
        '<spine><itemref idref="a"/><itemref idref="b"/></spine></package>'
    )
    assert texts(hwpx(n_sections=2, parts=parts)) == [["2"], ["1"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_any_namespace_and_encoding(encoding):
    section = sec(p(tbl([p("가")])), "http://www.owpml.org/owpml/2024/paragraph")
    assert texts(hwpx(parts={"Contents/section0.xml": section.encode(encoding)})) == [["가"]]


def test_a_part_large_enough_to_share_attributes():
    data = hwpx(p(tbl([p("가"), p("나")], [p("다"), p("라")])) + " " * (5 << 20))
    cells = [(cell.row, cell.col, cell_text(cell).text) for cell in tables(data)[0].cells]
    assert cells == [(0, 0, "가"), (0, 1, "나"), (1, 0, "다"), (1, 1, "라")]


def test_a_centre_line_called_vertical_runs_across():
    styles = (
        '<borderFills><borderFill id="1" centerLine="VERTICAL">'
        '<diagonal type="SOLID" width="1.0 mm"/></borderFill></borderFills>'
    )
    look = tables(hwpx_cell(p(), styles=styles))[0].cells[0].border_fill
    assert (look.mid_horizontal.width_pt, look.mid_vertical, look.slash) == (2.83, None, None)


def test_emptied_cells_left_under_a_merge_are_dropped():
    def merged(covered_text):
        table = tbl([p("가"), p(covered_text)], [p("나"), p("다")])
        return hwpx(p(table.replace("<subList>", '<cellSpan colSpan="2"/><subList>', 1)))

    assert texts(merged("")) == [["가", "나", "다"]]
    assert refusal(merged("숨은 글")) == "damaged"


@pytest.mark.parametrize("tag", ["footNote", "endNote"])
@pytest.mark.parametrize(
    ("own", "inner", "mark"),
    [
        ("", "", "(3)"),
        ('prefixChar="51452" suffixChar="65289"', "", "주3）"),
        ('suffixChar="93"', "", "(3]"),
        ('prefixChar="0" suffixChar="0"', "", "3"),
        ('prefixChar="[" suffixChar="]"', "", "[3]"),
        ("", '<autoNumFormat prefixChar="주" suffixChar=")"/>', "주3)"),
    ],
)
def test_a_notes_own_prefix_and_suffix_override_its_sections(tag, own, inner, mark):
    section = f'<secPr><{tag}Pr><autoNumFormat prefixChar="(" suffixChar=")"/></{tag}Pr></secPr>'
    number = p(f'<ctrl><autoNum num="3" numType="{tag.upper()}">{inner}</autoNum></ctrl>')
    note = f"<ctrl><{tag} {own}><subList>{number}</subList></{tag}></ctrl>"
    data = hwpx(p(section) + p(tbl([p(f"<t>25.7</t>{note}")])))
    assert first_cell(data) == (f"25.7{mark}", ((4, 4 + len(mark)),), ())


@pytest.mark.parametrize("invalid", [b"\xb9", b"\xed\xa0\x80", b"\x01", "바탕".encode("cp949")])
def test_an_invalid_byte_costs_no_more_than_its_own_cell(invalid):
    fonts = '<fontfaces><fontface><font id="0" face="바탕?"/></fontface></fontfaces>'
    parts = {
        "Contents/header.xml": f"<head><refList>{fonts}</refList></head>",
        "Contents/content.hpf": "<package><title>?</title></package>",
        "Contents/section0.xml": sec(p(tbl([p("예산"), p("1?2")]))),
    }
    data = hwpx(parts={name: xml.encode().replace(b"?", invalid) for name, xml in parts.items()})
    whole, spoilt = map(cell_text, tables(data)[0].cells)
    assert (whole, spoilt.flags) == (("예산", (), ()), ("symbol",))


@pytest.mark.parametrize("encoding", ["utf-16", "euc-kr"])
def test_a_part_is_read_in_the_encoding_that_it_declares(encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>{sec(p(tbl([p("예산")])))}'
    assert texts(hwpx(parts={"Contents/section0.xml": xml.encode(encoding)})) == [["예산"]]
