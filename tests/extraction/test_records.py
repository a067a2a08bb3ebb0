import pytest

from hwpgt.entities import Entity, Extraction, Link
from hwpgt.extraction.records import records_of
from hwpgt.extraction.words import LooseWords
from hwpgt.table import Box, Cell, Parsed, ReadWord, Table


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
    ],
)
def test_units(texts, unit):
    assert record(**texts).unit == unit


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
    ("corner", "unit"), [("(단위 : 억원)", "억원"), ("구분\n(단위: 명)", "명"), ("면적(㎡)", None)]
)
def test_a_unit_in_the_corner_is_the_table_s(corner, unit):
    entities = (
        Entity("header", (), corner, Box(0, 0, 90, 10)),
        Entity("header", (), "1월", Box(100, 0, 190, 10)),
        Entity("value", (), "120", Box(100, 20, 190, 30)),
    )
    [found] = records_of(Extraction(entities, (Link(2, 1, "column_header"),)), "", 0, 0)
    assert found.unit == unit
