import pytest

from hwpgt.hwp.document import Drawing, Placement, Shape, TextRun
from hwpgt.synth.build import UNRULED, cell, font, table
from hwpgt.table import Box
from hwpgt.truth.kind import native_kind

PICTURE = Drawing(Placement(70, 70), (Shape("picture", Box(0, 0, 70, 70)),))
INNER = table([["가", "나"], ["1", "2"]])
HIDDEN = TextRun("비밀", font(color="#ffffff"))


def label(text):
    return cell(text, fill="#dddddd")


@pytest.mark.parametrize(
    ("kind", "rows", "options"),
    [
        ("layout", [["제목"]], {}),
        ("layout", [["붙임", "1", "제목"]], {}),
        ("layout", [["가"], ["나"]], {}),
        ("layout", [["", ""], ["", ""]], {"widths_pt": [0, -5]}),
        ("layout", [["가", ""], ["나", ""]], {"widths_pt": [100, 1]}),
        ("layout", [["가", HIDDEN], ["나", ""]], {"borders": UNRULED}),
        ("layout", [[PICTURE, PICTURE], ["전경", "내부"]], {"heights_pt": [80, 20]}),
        ("layout", [[cell("비교", col_span=2)], [INNER, INNER]], {"heights_pt": [20, 80]}),
        ("layout", [["참고", ""], [cell(INNER, col_span=2)]], {"heights_pt": [20, 80]}),
        ("data", [["사진", "설명"], [PICTURE, "본관"]], {"heights_pt": [20, 80]}),
        ("data", [["구분", "금액"], ["합계", "△1,200"]], {}),
        ("data", [["가", "나"], ["다", "라"]], {"heights_pt": 0}),
        ("data", [[label("용어"), label("뜻")], [label("세입"), "들어오는 돈"]], {}),
        ("form", [[label("과제"), "표 읽기"], [label("기간"), "올해"]], {}),
        ("form", [["접수", "창구"], ["성 명", "홍길동"], ["주 소", "세종시"]], {}),
        ("form", [["유형", "□ 신규  □ 변경"], ["내용", "없음"]], {}),
        ("form", [["품목", "수량"], ["", ""], ["", ""]], {}),
    ],
)
def test_kind(kind, rows, options):
    assert native_kind(table(rows, **options)) == kind
