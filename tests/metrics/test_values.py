import pytest

from hwpgt.formats.html import read_cell
from hwpgt.formats.tiling import rows_to_table
from hwpgt.korean.values import value_of
from hwpgt.metrics.suite import score_table

NUMERIC = """
    0 | 1234 | 1,234.50 | .5 | +60 | △ 7 | ▽0.3 | 3.2↑ | (△4.1) | △(4.1) | [3.3] | <12> | 7(2)
    | 9.9[9.9] | 41만원 | 3천만 원 | 2조 500억원 | $5 | ₩-300 | 12(명) | 4.5%p | 3㎡ | 5m² | 8ℓ/일
    | 180일 | 6개월 | 12* | 12** | 12<sup>3)</sup> | 12명1) | 12 주1) | 5<br>(-) | 5<br>-<br>6
    | 5<br>-6 | 5 (-6) | 10 20 | <sup>(7.5)</sup> | 2,024.1 | 20℃
    | ₩(7,310) | $ (7.5) | US$(3) | ￦(△3) | △₩(3) | €-(3) | ₩5<br>₩(3) | (7,310)백만원
"""
TEXT = """
    - | △ | % | 천원 | 2031년 | 7월 | 15일 | 3분기 | 1/4 | '31.2 | 2031.10 | 2031. 3. 4. | 3.14(금)
    | 09:30 | 1~2 | 1-2 | 1 - 2 | 1 -2 | 0.1 ± 0.2 | 010-1234-5678 | (02)123-4567 | 007 | 00백만원
    | 1,2,3 | 1, 2 | 12,34 | 1. | 1) | (1 | 제3조 | 5급 | 2차 | A4 | 5G | 2×3 | 2*3 | 10² | ③
    | 10<sup>-7</sup> | 50%이내 | 1.2.3 | 1.234,5 | ₩(백만) | ₩(7,310 | (1) 원가
"""


@pytest.mark.parametrize(
    ("texts", "is_numeric"), [(NUMERIC, True), (TEXT, False)], ids=["numeric", "text"]
)
def test_what_is_numeric(texts, is_numeric):
    wrong = [t for t in texts.split("|") if value_of(read_cell(t)).is_numeric != is_numeric]
    assert wrong == []


def scores(truth, predicted):
    return score_table(*(rows_to_table([[read_cell(html)]]) for html in (truth, predicted)))


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        ("7,000", "7 000"),
        ("-<br>5", "- 5"),
        ("7 000", "7000"),
        ("7000", "70<br>00"),
        ("+3.0", "3"),
        ("∆2.5", "– 2.5"),
        ("△(2.5)", "-(2.5)"),
        ("△300원", "-₩300"),
        ("₩(7,310)", "₩ (7310)"),
        ("₩(7,310)", "(₩7,310)"),
        ("₩(7,000)", "(7)천원"),
        ("$1,500", "1.5천 달러"),
        ("1억 5천만 원", "150백만원"),
        ("1천5백만", "15,000,000"),
        ("2.5%p", "2.5%포인트"),
        ("3㎡", "3 m<sup>2</sup>"),
        ("3제곱미터", "3m²"),
        ("5m<br>2m", "5 m 2 m"),
        ("304.0<sup>6)</sup>", "304"),
        ("304.0<sup>6)</sup>", "304.0⁶⁾"),
        ("304.0<sup>6)</sup>", "304.0 6)"),
        ("304.0", "304.0<sup>6)</sup>"),
        ("<sup>1)</sup>52", "52"),
        ("52<sup>e</sup>", "52e"),
        ("52*", "52"),
        ("100<br>200", "100 200"),
        ("100<br>200", "100, 200"),
        ("1,000<br>2,000", "1 000 2 000"),
        ("8<br>(-)", "8(—)"),
        ("8<br>△9", "8△9"),
        ("실업률<sup>1)</sup>", "실업률1)"),
        ("실업률<sup>1)</sup>", "실업률¹⁾"),
        ("10<sup>2</sup>", "10²"),
        ("‘가’\u200b（나）", "'가'(나)"),
        ("\u1100\u1161", "가"),
    ],
)
def test_equal(truth, predicted):
    assert scores(truth, predicted).cell_match == 1


@pytest.mark.parametrize(
    ("truth", "predicted", "error"),
    [
        ("800", "300", "digits"),
        ("-<br>5", "-5", "unit"),
        ("1.5", "15", "digits"),
        ("100<br>200", "100200", "digits"),
        ("100<br>200", "100,200", "digits"),
        ("100<br>200", "200 100", "digits"),
        ("100<br>200", "100", "digits"),
        ("100", "100 100", "digits"),
        ("1" * 40, "1" * 39 + "2", "digits"),
        ("304.0<sup>6)</sup>", "304.06", "digits"),
        ("304.0<sup>6)</sup>", "304.06)", "digits"),
        ("12 3)", "123)", "digits"),
        ("123", "12<sup>3</sup>", "digits"),
        ("100<sup>(12.3)</sup>", "100", "digits"),
        ("10", "1e1", "digits"),
        ("△18.5", "18.5", "sign"),
        ("△18.5", "A18.5", "sign"),
        ("△18.5", "418.5", "sign"),
        ("△18.5", "△△18.5", "sign"),
        ("△0.0", "0.0", "sign"),
        ("▲3", "△3", "sign"),
        ("▽3", "-3", "sign"),
        ("3", "<sup>-</sup>3", "sign"),
        ("5천원", "5원", "unit"),
        ("5%", "5", "unit"),
        ("5%", "5%p", "unit"),
        ("5원", "$5", "unit"),
        ("₩(7,310)", "₩(1,310)", "digits"),
        ("₩(7,310)", "₩7,310", "unit"),
        ("₩(7,310)", "(7,310)", "unit"),
        ("₩(7,310)", "$(7,310)", "unit"),
        ("5m<sup>2</sup>", "5m", "unit"),
        ("(5.5)", "[5.5]", "unit"),
        ("0", " ", "missing"),
        ("10<sup>2</sup>", "102", "text"),
        ("10²", "10", "text"),
        ("2031.10", "2031.1", "text"),
        ("007", "7", "text"),
        ("실업률<sup>1)</sup>", "실업률", "text"),
    ],
)
def test_unequal(truth, predicted, error):
    assert [cell.error for cell in scores(truth, predicted).wrong_cells] == [error]


def test_a_word_before_a_number_is_no_unit():
    texts = ("<표 1>", "(주 5일)", "5(명)")
    assert [value_of(read_cell(text)).is_numeric for text in texts] == [False, False, True]
