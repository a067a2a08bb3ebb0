import pytest

from hwpgt.postprocess.totals import find_sums, with_totals_checked
from tests.postprocess.tables import table_of

NESTED = (
    "구분>2|예산|집행;일반^3|인건비|1,200|1,100;운영비|340|300;소계|1,540|1,400;"
    "특별^3|상수도|800|650;하수도|450|410;소계|1,250|1,060;합계>2|2,790|2,460"
)
RIGHT = {
    "below": "구분|금액;가|1,200;나|340;합계|1,540",
    "above": "구분|금액;계|1,540;가|1,200;나|340",
    "along a row": "구분|계|남|여;서울|1,540|1,200|340;부산|930|500|430",
    "after its parts": "연번|지역|남|여|합계;1|서울|1,200|340|1,540;2|부산|500|430|930",
    "nested": NESTED,
    "signs": "구분|증감;가|1,880;나|△340;다|-;합계|1,540",
    "under years": "구분|2023|2024;가|1,200|700;나|340|230;합계|1,540|930",
    "bullets": "구분|금액;합계|1,540;○ 가|1,200;- 하나|700;- 둘|300;○ 나|340",
    "unnamed": "구분|A|B;합계|1,540|900;가|1,200|800;하나|700|500;둘|500|300;나|340|100",
    "interleaved": "^2|계>2|서울>2|부산>2;수|금액|수|금액|수|금액;가|30|1,540|10|1,200|20|340",
    "a statement": "과목|당기|전기;현금|1,200|700;채권|340|230;자산총계|1,540|930",
}


def marked(text, confirmed=()):
    cells = with_totals_checked(table_of(text), confirmed).cells
    return {cell.text: cell.doubts for cell in cells if cell.doubtful}


@pytest.mark.parametrize("text", RIGHT.values(), ids=RIGHT)
def test_a_total_is_proven_and_a_wrong_digit_in_it_or_in_a_part_is_marked(text):
    assert marked(text) == {}
    assert any(each.adds_up for each in find_sums(table_of(text)))
    assert marked(text.replace("1,540", "1,840"))["1,840"] == ("total",)
    assert marked(text.replace("340", "390"))["1,540"] == ("total",)


@pytest.mark.parametrize(
    "text",
    [
        "구분|비중;가|33.3;나|33.3;다|33.3;합계|100.0",
        "구분|예산|집행;가|120|10;나|34|20;다|50|30;합계|205|60",
        "구분|금액;가|1,234,567;나|2,000,100;합계|3,234,000",
        "구분|예산|집행률;가|1,200|91.7;나|340|88.2;합계|1,540|90.9",
        "구분|인원|평균 급여;가|12|3,100;나|30|2,800;합계|42|2,886",
        "구분|인원|나이;가|12|31;나|30|45;합계|42|41",
        "구분|예산|증가율;가|1,200|5.0;나|340|3.0;합계|1,540|9.5",
        "구분|금액;계|9,000;서울|1,200;부산|340",
        "구분|수출|수입;합계|9,000|7,000;미국|1,200|900;중국|2,340|800",
        "구분|주요 사업비;가|1,200;나|340;합계|1,600",
        "구분|예산|집행;가|1,200|700;나|340|미정;합계|1,540|930",
        "구분|2023|2024|계;가||||;합계|||",
    ],
)
def test_rounding_rates_averages_and_partial_lists_raise_no_alarm(text):
    assert marked(text) == {}


def test_a_lost_sign_or_decimal_point_is_marked():
    assert "1,540" in marked(RIGHT["signs"].replace("△", ""))
    assert "154.5" in marked("구분|면적;가|1203;나|34.2;합계|154.5")


def test_only_the_parts_that_nothing_else_proves_are_marked():
    crossed = "구분|남|여|계;가|1,200|700|1,900;나|390|230|570;합계|1,540|930|2,470"
    assert marked(crossed) == {"390": ("part",), "570": ("total",), "1,540": ("total",)}
    wrong = RIGHT["below"].replace("1,540", "1,840")
    assert set(marked(wrong)) == {"1,200", "340", "1,840"}
    assert set(marked(wrong, confirmed=range(8))) == {"1,840"}
