from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwpgt.postprocess.joining import Fragment, join_fragments
from hwpgt.postprocess.surroundings import Line, Surroundings
from hwpgt.table import Box
from tests.postprocess.tables import placed, table_of, text_of

PAGE = Box(0, 0, 700, 1000)
ROW_PX = 25
FIRST = "지역|예산|집행;서울|10|9;부산|20|18"


def lines(texts, top):
    return tuple(
        Line(Box(50, top - 20 * n, 300, top - 20 * n + 12), t) for n, t in enumerate(texts)
    )


def fragment(text, page, *, bottom=None, above=(), below=(), widths=None, frame=PAGE):
    table = table_of(text)
    top = 120 if bottom is None else bottom - ROW_PX * table.n_rows
    widths = widths or [(frame.width - 100) / table.n_cols] * table.n_cols
    table = placed(table, frame.x0 + 50, top, widths, ROW_PX)
    over = lines(above, top - 20)
    around = Surroundings(frame, over, lines(below, table.box.y1 + 5), over[-1] if over else None)
    return Fragment(table, page, around)


def joined(*fragments):
    return [text_of(each.table) for each in join_fragments(fragments)]


def over_a_break(first, second, **how):
    return joined(fragment(first, 0, bottom=880), fragment(second, 1, **how))


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        (FIRST, "지역|예산|집행;대구|30|27", f"{FIRST};대구|30|27"),
        (FIRST, "대구|30|27", f"{FIRST};대구|30|27"),
        (FIRST, "대구|-|미정", f"{FIRST};대구|-|미정"),
        ("지역|예산|집행", FIRST, FIRST),
        (f"현황>3;{FIRST}", "지역|예산|집행;대구|30|27", f"현황>3;{FIRST};대구|30|27"),
        (
            "지역^2|금액>2;예산|집행;서울|1|2",
            "지역^2|금액>2;예산|집행;부산|3|4",
            "지역^2|금액>2;예산|집행;서울|1|2;부산|3|4",
        ),
        (
            "권역|지역|예산;수도권^2|서울|1;인천|2",
            "^2|경기|3;기타|4;영남|부산|5",
            "권역|지역|예산;수도권^4|서울|1;인천|2;경기|3;기타|4;영남|부산|5",
        ),
        (
            "사업|내용|예산;도로|포장|5;복지|경로당을 새로|7",
            "사업|내용|예산;|짓는다|;문화|공연|9",
            "사업|내용|예산;도로|포장|5;복지|경로당을 새로\n짓는다|7;문화|공연|9",
        ),
        ("사업|예산;도로|5;복지|1,234,", "|567", "사업|예산;도로|5;복지|1,234,567"),
        ("사업|예산;도로|5;복지|234", "|567", "사업|예산;도로|5;복지^2|234;567"),
    ],
)
def test_a_table_that_runs_on_is_one_table(first, second, whole):
    assert over_a_break(first, second) == [whole]


@pytest.mark.parametrize(
    ("first", "second", "how"),
    [
        (FIRST, "지역|예산|집행;대구|30|27", {"above": ["<표 2> 특별회계"]}),
        (FIRST, "지역|예산|집행;대구|30|27", {"above": ["(단위: 억원)"]}),
        (FIRST, "지역|인구|가구;대구|30|27", {}),
        ("지역|2023년|2024년;서울|1|2", "지역|2025년|2026년;부산|3|4", {}),
        (FIRST, "지역|예산|집행;서울|11|8;부산|21|19", {}),
        (f"{FIRST};합계|30|27", "지역|예산|집행;대구|30|27", {}),
        ("번호|이름;1|가;2|나", "번호|이름;1|다", {}),
        (FIRST, "대구|30|27", {"widths": [100, 100, 100]}),
        (FIRST, "대구|30|27", {"widths": [500, 50, 50]}),
        ("서식 1>2;성명|가", "서식 2>2;주소|나", {}),
    ],
)
def test_another_table_with_like_columns_is_not_joined(first, second, how):
    assert over_a_break(first, second, **how) == [first, second]


def test_a_table_that_ends_before_its_page_does_not_run_on_unless_it_says_so():
    second = "지역|예산|집행;대구|30|27"
    assert len(joined(fragment(FIRST, 0), fragment(second, 1))) == 2
    assert (
        len(joined(fragment(FIRST, 0, bottom=860, below=["자료: 구청"]), fragment(second, 1))) == 2
    )
    assert len(joined(fragment(FIRST, 0), fragment(second, 1, above=["<표 1> (계속)"]))) == 1
    assert len(joined(fragment("번호|이름;1|가;2|나", 0), fragment("3|다", 1))) == 1
    assert len(joined(fragment(FIRST, 0, bottom=880), fragment(second, 2))) == 2


def test_a_running_head_and_a_repeated_caption_do_not_part_a_table():
    above = ["(단위: 원)", "<표 1> 예산", "2024 결산 보고서"]
    first = fragment(FIRST, 0, bottom=890, above=above, below=["- 1 -"])
    assert len(joined(first, fragment("지역|예산|집행;대구|30|27", 1, above=above))) == 1


def test_a_table_runs_from_one_column_into_the_next():
    left, right = PAGE._replace(x1=350), PAGE._replace(x0=350)
    parts = fragment("대구|30|27", 0, frame=right), fragment(FIRST, 0, bottom=880, frame=left)
    [whole] = join_fragments(parts)
    assert (whole.fragments, text_of(whole.table)) == ((1, 0), f"{FIRST};대구|30|27")


def test_a_table_inside_another_does_not_hide_it_from_the_next_page():
    inner = Fragment(placed(table_of("가|나"), 300, 860, [50, 50], 10), 0, Surroundings(PAGE))
    parts = fragment(FIRST, 0, bottom=880), inner, fragment("대구|30|27", 1)
    assert joined(*parts) == [f"{FIRST};대구|30|27", "가|나"]


@pytest.mark.parametrize(("unit", "count"), [("(단위: 원)", 1), ("(단위: 명)", 2)])
def test_a_unit_line_may_be_repeated_inside_the_grid(unit, count):
    first = fragment(FIRST, 0, bottom=880, above=["(단위: 원)"])
    assert len(joined(first, fragment(f"{unit}>3;지역|예산|집행;대구|30|27", 1))) == count


def test_a_column_that_only_one_page_divides_is_merged_on_the_other():
    whole = over_a_break(FIRST, "대구|중구|30|27", widths=[100, 100, 200, 200])
    assert whole == ["지역>2|예산|집행;서울>2|10|9;부산>2|20|18;대구|중구|30|27"]


def test_a_misread_heading_is_dropped_only_if_the_parser_is_unsure_of_it():
    second = fragment("지역|예산|집헹;대구|30|27", 1)
    cells = tuple(replace(cell, confidence=0.6) for cell in second.table.cells)
    unsure = replace(second, table=replace(second.table, cells=cells))
    assert joined(fragment(FIRST, 0, bottom=880), unsure) == [f"{FIRST};대구|30|27"]
    assert len(joined(fragment(FIRST, 0, bottom=880), second)) == 2


def test_tables_without_boxes_are_joined_by_their_heading():
    texts = FIRST, "지역|예산|집행;대구|30|27", "광주|1|2"
    parts = (Fragment(table_of(text), page) for page, text in enumerate(texts))
    assert joined(*parts) == [f"{FIRST};대구|30|27", "광주|1|2"]


cells = st.builds(
    str.__add__,
    st.sampled_from(["", "가", "1", "2", "(나", "다)"]),
    st.sampled_from(["", "", "^2", ">2"]),
)
tables = st.lists(st.lists(cells, min_size=2, max_size=3).map("|".join), min_size=1, max_size=3)


@given(st.lists(tables.map(";".join), min_size=2, max_size=4))
def test_any_fragments_tile_and_lose_only_rows_that_repeat_their_first(texts):
    parts = [fragment(text, page, above=["(계속)"]) for page, text in enumerate(texts)]
    for whole in join_fragments(parts):
        kept = [piece for pieces in whole.pieces for piece in pieces]
        assert len(set(kept)) == len(kept)
        own = [parts[index].table.cells for index in whole.fragments]
        lost = {c.text for n, cs in enumerate(own) for i, c in enumerate(cs) if (n, i) not in kept}
        assert lost - {""} <= {cell.text for cell in own[0]}
