import pytest

from hwpgt.korean.units import unit_line


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("   (단위 :  백만원, %)", "(단위 : 백만원, %)"),
        ("< 표 1 > 세입 현황 (단위: 억원)", "(단위: 억원)"),
        ("[단위 천원]", "[단위 천원]"),
        ("(2024년 말, 단위: 명(%))", "(2024년 말, 단위: 명(%))"),
        ("* 단위: 천 톤", "단위: 천 톤"),
        ("(Unit: KRW million)", "(Unit: KRW million)"),
        ("고용 동향\n(천명, %, 전년동월대비)", "(천명, %, 전년동월대비)"),
        ("사업단위: 본청", ""),
        ("(단위사업 기준)", ""),
        ("(단위 사업별 현황)", ""),
        ("학교 단위 지원을 늘린다(안)", ""),
        ("증가율(%)", ""),
    ],
)
def test_unit_line(text, unit):
    assert unit_line(text) == unit
