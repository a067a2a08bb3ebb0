import csv
import io

import pytest

from hwpgt.errors import HwpgtError
from hwpgt.formats.answers import MAX_CHARACTERS, Subject, read_tables
from hwpgt.formats.csv import to_csv
from hwpgt.formats.html import to_html
from hwpgt.formats.markdown import to_markdown
from hwpgt.formats.otsl import to_otsl
from hwpgt.korean.folding import fold
from hwpgt.korean.note_marks import raised_form
from hwpgt.korean.values import equal, value_of
from hwpgt.table import Cell, Table

PLAIN = [["a", "b"], ["1", "2"]]
MERGED = Table(
    3,
    3,
    (
        Cell(0, 0, 2, 2, "구분 <b> & *x* | `y` \\"),
        Cell(0, 2, text="304.06)", superscripts=((5, 7),)),
        Cell(1, 2, text="10\n20"),
        Cell(2, 0, text="<fcel></td>"),
        Cell(2, 1),
        Cell(2, 2, text="[1](2)"),
    ),
)


def slots(text):
    (table,) = read_tables(text)
    return [[cell.text for cell in row] for row in table.slots()]


@pytest.mark.parametrize(
    "text",
    [
        "<table><tr><th>a</th><th>b</th></tr><tr><td><b>1</b></td><td>2</td></tr></table>",
        "Here it is:\n```html\n<TABLE><TR><TD>a<TD>b<TR><TD>1<TD>2</TABLE>\n```\nAnything else?",
        "<table><tr><td><b>a<td><div>b<tr><td><p>1<td><span>2",
        "<tr><td>a</td><td>b</td></tr><tr><td>1</td><td>2</td></tr>",
        "<table><thead><th>a</th><th>b</th></thead><tbody><td>1</td><td>2</td></tbody></table>",
        "<table><tr><td>a</td><td>b</td></tr><td>1</td><td>2</td></tr><tr></tr></table>",
        "<table><tr><th>a</td><th>b</td></tr><tr><td>1</th><td>2</th></tr></table>",
        '<?xml version="1.0" encoding="euc-kr"?><html><head><title>t</title></head><body>'
        "<table><caption>c</caption><tr><td>\n a<style>td{}</style></td><td>b<!-- x --></td></tr>"
        '<tr><td colspan="x" rowspan="-2">1</td><td colspan=0>2</td></tr></table></body></html>',
        "<think><table><tr><td>draft</table></think>|a|b|\n|-|-|\n|1|2|",
        "Sure.\n\n```markdown\r\n| a | b |\r\n|:--|--:|\r\n| **1** | 2 |\r\n```",
        "a | b\n--- | ---\n1 | 2",
        "|---|---|\n| a | b |\n|---|---|\n| 1 | 2 |\n|---|---|",
        "| a | b |\n| 1 | 2 |",
        "<fcel>a<fcel>b<nl><fcel>1<fcel>2<nl>",
        "<otsl><loc_1><loc_9><ched>a<ched>b<nl>\n<rhed>1<fcel>2<caption>c</caption></otsl>",
    ],
)
def test_what_tools_emit(text):
    assert slots(text) == PLAIN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<tr><td>a<tr><td>1<td>2", [["a", ""], ["1", "2"]]),
        ("|a|\n|-|\n|1|2|", [["a", ""], ["1", "2"]]),
        ("|a|b|\n|-|-|\n|-|-|", [["a", "b"], ["-", "-"]]),
        ("|`24|`25|\n|-|-|\n|[1](2)|3~5~7|", [["`24", "`25"], ["[1](2)", "3~5~7"]]),
        ("<tr><td>a<td rowspan=2>b<tr><td colspan=2>1", [["a", "b"], ["1", "b"]]),
        ("<tr><td rowspan=99999999999>a<td>b<tr><td>2", [["a", "b"], ["a", "2"]]),
        ("<tr><td rowspan=0>a<td>b<tr><td>2", [["a", "b"], ["a", "2"]]),
        ("<tr><td colspan=1000000>a<tr><td>1<td>2", [["a", "a"], ["1", "2"]]),
        ("<tr><td colspan=3>a<tr><td>1<td>2", [["a", "a", "a"], ["1", "2", ""]]),
        ('<tr><td colspan=\\"2\\">a<tr><td>1<td>2', [["a", "a"], ["1", "2"]]),
        ("<table><tr><td>a<table><tr><td>1<td>2</table>z<td>b</table>", [["a\n1\n2\nz", "b"]]),
        ("<tr><td><p>1</p><p>2</p><td><붙임 1> a < b", [["1\n2", "<붙임 1> a < b"]]),
        ("<fcel>A<B<fcel><Note> R&D<fcel>x<y and y>z<nl>", [["A<B", "<Note> R&D", "x<y and y>z"]]),
        ("|A<B|<Note>|a<br/>b|", [["A<B", "<Note>", "a\nb"]]),
        ("<tr><td>A<B</td><td>C</td>", [["A<B", "C"]]),
        ("<fcel><loc_1><loc_2>a<fcel>b<end_of_utterance>", [["a", "b"]]),
        ("<lcel><fcel>a<nl><xcel><ucel><fcel>b", [["", "a", ""], ["", "a", "b"]]),
        ("<fcel>a<lcel><nl><ucel><fcel>b<nl>", [["a", "a"], ["", "b"]]),
    ],
)
def test_irregular_tables(text, expected):
    assert slots(text) == expected


def test_a_page_may_mix_formats():
    page = "|1|\n\n글\n<table><td>2</table>\n\n|3|\n\n\\begin{tabular}{l}4\\end{tabular}\n|5|"
    assert [table.cells[0].text for table in read_tables(page)] == list("12345")


def test_on_a_page_a_nested_table_is_its_own():
    html = "<table><tr><td>a<table><tr><td>1<td>2</table>z<td>b<tr><td>c<td>d</table>"
    texts = [[c.text for c in table.cells] for table in read_tables(html, Subject(is_whole=True))]
    assert texts == [["a\nz", "b", "c", "d"], ["1", "2"]]


def test_thousands_of_unclosed_tags_lose_no_cell():
    assert slots("<table>" + "<tr><td><div><b>1" * 3000) == [["1"]] * 3000


@pytest.mark.parametrize("text", ["", "\0", "I cannot read it.", "<table></table>", "yes | no"])
def test_text_without_a_table(text):
    assert read_tables(text) == []


@pytest.mark.parametrize("write", [to_html, to_markdown, lambda t: f"<otsl>{to_otsl(t)}</otsl>"])
def test_several_tables(write):
    assert len(read_tables(f"{write(MERGED)}\n\ntext\n\n{write(MERGED)}")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "x" * (MAX_CHARACTERS + 1),
        "<tr>" + "<td>" * 300 + "<tr><td>" * 300,
        "<tr>" + "<td colspan=1000>" * 1000,
        "|1|2|\n" * 30_000,
        "<ecel>" * 60_000,
    ],
    ids=["long", "ragged", "wide", "markdown", "otsl"],
)
def test_limits(text):
    with pytest.raises(HwpgtError, match=r"than [\d,]+"):
        read_tables(text)


def test_round_trip():
    assert read_tables(to_html(MERGED)) == [MERGED]


def test_markdown_keeps_every_text_in_place():
    (table,) = read_tables(to_markdown(MERGED))
    filled = [(c.row, c.col, c.text, c.superscripts) for c in table.cells if c.text]
    assert filled == [(c.row, c.col, c.text, c.superscripts) for c in MERGED.cells if c.text]


def test_html():
    table = Table(2, 1, (Cell(0, 0, text="a<", header=True), Cell(1, 0, 1, 1, "1\n2*", ((3, 4),))))
    assert to_html(table) == (
        "<table><thead><tr><td>a&lt;</td></tr></thead>"
        "<tbody><tr><td>1<br>2<sup>*</sup></td></tr></tbody></table>"
    )


def test_no_span_crosses_the_end_of_thead():
    cells = (Cell(0, 0, 2, header=True), Cell(0, 1, header=True), Cell(1, 1))
    assert "thead" not in to_html(Table(2, 2, cells))


def test_otsl_is_plain_text_that_reads_back_in_place():
    assert to_otsl(MERGED) == (
        "<fcel>구분 ＜b> & *x* | `y` \\<lcel><fcel>304.0⁶⁾<nl><ucel><xcel><fcel>10\n20<nl>"
        "<fcel>＜fcel>＜/td><ecel><fcel>[1](2)<nl>"
    )
    (table,) = read_tables(to_otsl(MERGED))
    assert [(c.rows, c.cols, fold(c.text)) for c in table.cells] == [
        (c.rows, c.cols, raised_form(c.text, c.superscripts)) for c in MERGED.cells
    ]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("25.7<sup>p</sup>", "25.7p"),
        ("25<sup>주1)</sup>", "25주¹⁾"),
        ("2^<sup>^</sup> 3<sup>e</sup>", "2^^ 3e"),
    ],
)
def test_otsl_has_no_caret_that_the_image_lacks(html, text):
    (table,) = read_tables(f"<td>{html}")
    assert to_otsl(table) == f"<fcel>{text}<nl>"
    assert equal(value_of(table.cells[0]), value_of(Cell(0, 0, text=text)))


def test_docling_writes_xcel_all_over_a_block():
    assert slots("<fcel>a<xcel><fcel>b<nl><xcel><xcel><fcel>c<nl>") == [[*"aab"], [*"aac"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("- 항목", "'- 항목"),
        ("-1,234.5", "-1,234.5"),
        ("+3%", "+3%"),
        ("-", "-"),
        ('a,"b"\nc', 'a,"b"\nc'),
    ],
)
def test_csv_holds_no_formula(text, expected):
    written = to_csv(Table(1, 2, (Cell(0, 0, 1, 2, text),)))
    assert list(csv.reader(io.StringIO(written))) == [[expected, ""]]


def test_a_star_inside_a_word_is_no_emphasis():
    [table] = read_tables("| 홍*동, 김*수 | 1*2*3 | **합계**는 | *a* |")
    assert [cell.text for cell in table.cells] == ["홍*동, 김*수", "1*2*3", "합계는", "a"]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("25.7<sup>6)</sup>", "25.7⁶⁾"),
        ("25.7<sup>６）</sup>", "25.7⁶⁾"),
        ("<sup>1</sup>25", "¹25"),
        ("25<sup>1,2)</sup>", "25¹,²⁾"),
        ("25<sup>101)</sup>", "25¹⁰¹⁾"),
        ("<sup>101</sup>25", "¹⁰¹25"),
        ("10<sup>-7</sup>", "10⁻⁷"),
        ("25.7<sup>p</sup>", "25.7^p"),
        ("25<sup>주1)</sup>", "25^주¹⁾"),
        ("실업률<sup>주1)</sup>", "실업률주¹⁾"),
        ("<sup>1,234</sup>", "1,234"),
        ("100<sup>(12.3)</sup>", "100(12.3)"),
        ("<sup>-</sup>3", "-3"),
    ],
)
def test_csv_keeps_a_raised_mark_out_of_its_number_and_a_small_amount_as_it_is(html, text):
    (table,) = read_tables(f"<td>{html}")
    assert list(csv.reader(to_csv(table).splitlines())) == [[text]]
