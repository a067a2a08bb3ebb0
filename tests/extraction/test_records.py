from dataclasses import replace

import pytest

from hwpgt.entities import Entity, Extraction, Link
from hwpgt.extraction.records import records_of
from hwpgt.extraction.rules import entities_of
from hwpgt.extraction.words import LooseWords
from hwpgt.table import Box, Cell, Parsed, ReadWord, Table
from tests.extraction.test_rules import read


def record(value="1,234", row="인건비", column="2024년", aside="제목", above=""):
    entities = (
        Entity("other", (), aside, Box(0, 0, 90, 10)),
        Entity("header", (), column, Box(100, 40, 190, 50)),
        Entity("header", (), "예산", Box(150, 20, 190, 30)),
        Entity("header", (), row, Box(50, 60, 90, 70)),
        Entity("header", (), "경상", Box(0, 80, 40, 90)),
        Entity("value", (), value, Box(100, 60, 190, 70)),
    )
    kinds = ("column_header", "column_header", "row_header", "row_header")
    links = tuple(Link(5, target, kind) for target, kind in enumerate(kinds, 1))
    [found] = records_of(Extraction(entities, links), above, 0, 0)
    return found


def test_headers_run_from_the_outermost():
    assert (record().row_headers, record().column_headers) == (
        ("경상", "인건비"),
        ("예산", "2024년"),
    )


@pytest.mark.parametrize(
    ("texts", "unit"),
    [
        ({}, None),
        ({"aside": "(단위: 백만원)"}, "백만원"),
        ({"aside": "(2024년 기준, 단위 : 명, %)"}, "명"),
        ({"aside": "(전년동기비, %)"}, "%"),
        ({"above": "세출 총괄 [단위 천원]"}, "천원"),
        ({"aside": "(단위: 백만원)", "column": "구성비\n(%)"}, "%"),
        ({"aside": "(단위: 백만원)", "column": "증감(B-A)"}, "백만원"),
        ({"row": "유가(달러/배럴)"}, "달러/배럴"),
        ({"column": "면적(㎡)"}, "㎡"),
        ({"column": "사업비(단위:천 원)"}, "천 원"),
        ({"column": "3. 9.(일)"}, None),
        ({"aside": "(단위: 억원)", "column": "2024년(p)"}, "억원"),
        ({"aside": "(%, p, 만명)", "row": "취업자수 증감", "value": "30.3"}, "만명"),
        ({"aside": "(%, p, 만명)", "row": "심리지수", "value": "97.5"}, "p"),
        ({"aside": "(%, p, 만명)", "row": "생산지수", "value": "-0.8"}, "%"),
        ({"aside": "(단위: 개, 명, 억원)", "column": "매출액", "row": "제조"}, "억원"),
        ({"aside": "(단위: 개, 명, 억원)", "column": "종사자 수", "row": "제조"}, "명"),
        ({"aside": "(단위: %, %p)", "column": "증감", "row": "고용률", "value": "0.3"}, "%p"),
        ({"aside": "(단위: 명(%))", "value": "(12.5)"}, "%"),
        ({"aside": "(단위: 명, %)", "value": "120\n(12.5)"}, "명"),
        ({"aside": "(단위: 천원)", "column": "수량"}, None),
        ({"aside": "(단위: 천원)", "column": "순위", "value": "3"}, None),
        ({"column": "천원"}, "천원"),
        ({"aside": "(단위: 천명, 전년동월대비)"}, "천명"),
        ({"aside": "(단위: 1,000원)"}, "1,000원"),
        ({"aside": "(단위: 백만원)", "column": "증감률", "value": "3.5"}, None),
        ({"aside": "(단위: 백만원)", "row": "(증감률)", "value": "3.5"}, None),
        ({"row": "매출액(억원)", "column": "증감률¹⁾", "value": "3.5"}, None),
        ({"row": "합계출산율(명)", "value": "0.72"}, "명"),
        ({"aside": "(단위: 원, %)", "row": "환율", "value": "912"}, "원"),
        ({"aside": "(단위: 천원)", "row": "생활 속 법률", "value": "500"}, "천원"),
        ({"aside": "(단위: 백만원)", "value": "3명"}, "명"),
        ({"aside": "(단위: 백만원)", "value": "€(3)"}, "유로"),
        ({"aside": "(단위: 백만원)", "value": "신규"}, None),
        ({"above": "[전년동기비, %]"}, "%"),
        ({"above": "(천ha)"}, "천ha"),
        ({"above": "(p)"}, None),
        ({"above": "단위 천원"}, "천원"),
        ({"above": "< 수출 추이(억달러, %) >"}, "억달러"),
        ({"above": "쌀값(원)\n(단위: 천원)"}, "천원"),
        ({"aside": "(억원, %, %p)", "row": "ROA", "column": "증감", "value": "0.02"}, "%p"),
        ({"column": "금액, 억원"}, "억원"),
        ({"row": "유가($/B)"}, "$/B"),
        ({"aside": "(단위: 파운드/원)", "column": "파운드"}, "파운드"),
        ({"aside": "(단위: 천명)", "column": "구인 배수", "value": "0.52"}, None),
        ({"aside": "(2020=100, %)", "row": "총지수", "value": "113.15"}, None),
        ({"aside": "(2020=100, %)", "row": "총지수", "value": "2.8"}, "%"),
        ({"aside": "(단위: 명, 개)", "column": "학교", "row": "초등", "value": "35"}, "개"),
        ({"aside": "(단위: 백만원)", "value": "200\n내외"}, "백만원"),
        ({"aside": "(단위: 백만원)", "value": "약 3~5점"}, "점"),
        ({"aside": "(단위: 백만원)", "value": "2021~2024"}, None),
        ({"value": "25억원 이상 35억원 미만"}, "억원"),
        ({"aside": "(단위: ㎡)", "value": "100 초과 200 이하"}, "㎡"),
    ],
)
def test_units(texts, unit):
    assert record(**texts).unit == unit


def drawn(drawing):
    reading, words = read(drawing)
    return records_of(entities_of(reading, words), "", 0, 0)


def with_cells(drawing, doubted=None):
    reading, words = read(drawing)
    extraction = entities_of(reading, words)
    cells = [reading.table.cells[words[each.words[0]].cell] for each in extraction.entities]
    cells = [replace(c, doubts=("unsure",)) if c.text == doubted else c for c in cells]
    return records_of(extraction, "", 0, 0, cells=cells)


@pytest.mark.parametrize("mark", ["〃", '"', "“"])
def test_a_ditto_mark_gives_the_header_the_unit_or_the_number_above(mark):
    drawing = "#품명|#단위|#수량; 철근|톤|1,200; M|M|300; M|M|M; 모래|㎥|70".replace("M", mark)
    amounts = [r for r in with_cells(drawing, "300") if r.column_headers == ("수량",)]
    assert [(r.row_headers, r.value, r.number, r.unit, r.doubtful) for r in amounts] == [
        (("철근",), "1,200", 1200, "톤", False),
        (("철근",), "300", 300, "톤", True),
        (("철근",), mark, 300, "톤", True),
        (("모래",), "70", 70, "㎥", False),
    ]


def test_a_ditto_mark_under_a_header_or_a_blank_stands_for_nothing():
    records = with_cells("#품명|#2024|#2025; 철근|〃|5; 모래|7|; 자갈|8|〃")
    assert [r.number for r in records if r.value == "〃"] == [None, None]


@pytest.mark.parametrize(
    ("drawing", "units"),
    [
        ("(억원)|봄; 쌀|1,000; |(3.5)", "억원 None"),
        ("(억원)|봄; 쌀|10.5; |(3.5)", "억원 억원"),
        ("(조원, %)|예산|증감|%; 보건|242.9|16.9|7.5", "조원 조원 %"),
        ("(조원, %)|예산|전년대비|<; ^|^|증감|증감률; 보건|242.9|16.9|7.5", "조원 조원 %"),
        ("(호, %)|5년평균 대비; 서울|1.5; 부산|2.5; 대구|3", "% % %"),
        ("구분|인원|금액; 단위|명|억원; 쌀|10|20", "None None 명 억원"),
    ],
)
def test_the_other_cells_settle_a_unit(drawing, units):
    assert " ".join(str(each.unit) for each in drawn(drawing)) == units


@pytest.mark.parametrize(
    ("periods", "expected"),
    [
        ("2022|2023|1/4|2/4|24년|1월", "2022 2023 2023>1/4 2023>2/4 24년 24년>1월"),
        ("23.3월|⋮|11월|24.1월|2월(A)", "23.3월 23>11월 24.1월 24>2월(A)"),
        ("23.3월|…|11월", "23.3월 … 23>11월"),
        ("23.1월|2월|증감|3월", "23.1월 23>2월 증감 23>3월"),
        ("23.1월|증감|2분기", "23.1월 증감 2분기"),
        ("23.11월|12월|1월", "23.11월 23>12월 1월"),
        ("22.3/4|4/4|10월|11.24일|12월", "22.3/4 22>4/4 22>10월 22>11.24일 22>12월"),
        ("24.1|2|3", "24.1 24>2 24>3"),
        ("23.상|하", "23.상 23>하"),
        ("수출|비중|수입|비중", "수출 수출>비중 수입 수입>비중"),
        ("가람|나래|다솜|나래|라온|마루|바다", "가람 나래 다솜 나래 라온 마루 바다"),
    ],
)
def test_a_header_leans_on_an_earlier_one_across_and_down(periods, expected):
    labels = periods.split("|")
    values = ["⋮" if label == "⋮" else "1.5" for label in labels]
    across = drawn(f"구분|{periods}; 쌀|{'|'.join(values)}")
    down = drawn(";".join(["구분|쌀", *map("|".join, zip(labels, values, strict=True))]))
    assert " ".join(">".join(each.column_headers) for each in across) == expected
    assert " ".join(">".join(each.row_headers) for each in down) == expected


@pytest.mark.parametrize("rows", ["운수 및|1; 금융업|", "운수 및|; 금융업|1"])
def test_a_label_that_wraps_over_two_rows_is_one_header(rows):
    found = drawn(f"구분|봄; 농업|3; {rows}; 건설업|2")
    assert [each.row_headers for each in found] == [("농업",), ("운수 및 금융업",), ("건설업",)]


def test_a_list_of_units_is_shared_out_if_the_headers_say_which_are_rates():
    def units(*headers, values="55"):
        entities, links = [Entity("other", (), "(단위: 억원, %)", Box(0, 0, 9, 9))], []
        for x, (header, value) in enumerate(zip(headers, values, strict=True)):
            links.append(Link(len(entities) + 1, len(entities), "column_header"))
            entities.append(Entity("header", (), header, Box(x, 10, x + 1, 19)))
            entities.append(Entity("value", (), value, Box(x, 20, x + 1, 29)))
        return [
            each.unit for each in records_of(Extraction(tuple(entities), tuple(links)), "", 0, 0)
        ]

    assert units("금액", "증감률(B/A)") == ["억원", "%"]
    assert units("금액", "B/A") == ["억원"] * 2
    assert units("금액", "B/A", values=["5", "40.1"]) == ["억원", "%"]
    assert units("비중*", "증감률1)") == ["%", "%"]
    assert units("자립도", "비율", values=["75.5", "40.1"]) == ["%", "%"]
    assert units("예산 비율", "비율", values=["369,787", "40.1"]) == ["억원", "%"]


@pytest.mark.parametrize(
    ("lines", "above", "units"),
    [
        (["(단위: 억원)", "1", "(단위: 명)", "2"], "", ["억원", "명"]),
        (["1", "(단위: 명)", "2"], "(단위: 억원)", ["억원", "명"]),
        (["1", "2", "(단위: 명)"], "", ["명", "명"]),
    ],
)
def test_a_value_takes_the_last_unit_line_over_it(lines, above, units):
    entities = tuple(
        Entity("value" if text.isdigit() else "other", (), text, Box(0, 20 * y, 9, 20 * y + 9))
        for y, text in enumerate(lines)
    )
    assert [each.unit for each in records_of(Extraction(entities), above, 0, 0)] == units


def test_entities_of_the_users_own_classes_are_records_without_any_link():
    entities = (
        Entity("상호", (), "가상상회", Box(0, 0, 9, 9)),
        Entity("other", (), "감사", Box(0, 20, 9, 29)),
    )
    [found] = records_of(Extraction(entities), "", 0, 0)
    assert (found.label, found.value) == ("상호", "가상상회")


def test_a_raised_note_stays_out_of_its_number():
    cell = Cell(0, 0, text="4 304.06)", superscripts=((7, 9),))
    words = (
        ReadWord("4", Box(0, 2, 9, 9), 1, 0, 0),
        ReadWord("304.06)", Box(20, 0, 90, 9), 1, 0, 0),
    )
    loose = LooseWords.read(Parsed((Table(1, 1, (cell,)),), words=words))
    found = loose.with_superscripts(Extraction((Entity.of("value", [1, 0], loose.words),)))
    assert records_of(found, "", 0, 0)[0].value == "4 304.0⁶⁾"


def test_a_power_in_a_unit_stays_out_of_its_number():
    entities = (
        Entity("other", (), "(단위: 103톤)", Box(0, 0, 90, 10), ((7, 8),)),
        Entity("header", (), "배출량", Box(0, 20, 90, 30)),
        Entity("header", (), "면적(m2)", Box(100, 20, 190, 30), ((4, 5),)),
        Entity("value", (), "12", Box(0, 40, 90, 50)),
        Entity("value", (), "34", Box(100, 40, 190, 50)),
    )
    links = (Link(3, 1, "column_header"), Link(4, 2, "column_header"))
    records = records_of(Extraction(entities, links), "", 0, 0)
    assert [record.unit for record in records] == ["10³톤", "m²"]


@pytest.mark.parametrize(
    ("corner", "unit"),
    [("(단위 : 억원)", "억원"), ("구분\n(단위: 명)", "명"), ("면적(㎡)", None), ("구분(톤)", "톤")],
)
def test_a_unit_in_the_corner_is_the_table_s(corner, unit):
    entities = (
        Entity("header", (), corner, Box(0, 0, 90, 10)),
        Entity("header", (), "1월", Box(100, 0, 190, 10)),
        Entity("value", (), "120", Box(100, 20, 190, 30)),
    )
    [found] = records_of(Extraction(entities, (Link(2, 1, "column_header"),)), "", 0, 0)
    assert found.unit == unit
