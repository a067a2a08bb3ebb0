"""Each test draws one page, and verifies on it the tables that its author could have made."""

import re
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from random import Random

import pytest

from benchmarks.canonical import label_of
from benchmarks.rewrites import REWRITES, TITLE, retyped, shape
from hwpgt.hwp.styles import BorderFill
from hwpgt.pdf.colors import PAPER
from hwpgt.pdf.page import read_page
from hwpgt.synth.build import THIN, UNRULED, cell, paragraph, superscript, table
from hwpgt.table import Box, Cell, Table, Word
from hwpgt.truth.canonical import check_label
from hwpgt.truth.claims import VerificationError
from hwpgt.truth.verify import source_cells, verify
from tests.truth.pages import (
    DPI,
    FONT,
    claim_of,
    new_page,
    page_of,
    pixels_of,
    texts,
    verified,
    write,
)

LEVEL = BorderFill(top=THIN, bottom=THIN)
MARGIN_PT, PADDING_PT, ROW_PT = 20, 3.5, 22


class Picture:
    """Texts on a grid of which only some lines are drawn. The grid has padding lines too."""

    def __init__(self, rows, level, upright=(), widths_pt=None, ruled_rows=None):
        widths_pt = widths_pt or [80] * len(rows[0])
        xs = list(accumulate(widths_pt, initial=MARGIN_PT))
        ys = list(accumulate([ROW_PT] * len(rows), initial=MARGIN_PT))
        self.xs = sorted([*xs, *(x + PADDING_PT for x in xs[:-1])])
        self.ys = sorted([*ys, *(y + PADDING_PT for y in ys[:-1])])
        ruled_rows = ruled_rows or range(len(rows))
        self.level = {(2 * line, col) for line in level for col in range(len(self.xs) - 1)}
        down = range(2 * ruled_rows.start, 2 * ruled_rows.stop)
        self.upright = {(row, 2 * line) for line in upright for row in down}
        page = new_page(xs[-1] + MARGIN_PT, ys[-1] + MARGIN_PT)
        for line in level:
            page.draw_line((xs[0], ys[line]), (xs[-1], ys[line]), width=THIN.width_pt)
        for line in upright:
            top, bottom = ys[ruled_rows.start], ys[ruled_rows.stop]
            page.draw_line((xs[line], top), (xs[line], bottom), width=THIN.width_pt)
        self.words = {}
        for row, line in enumerate(rows):
            for col, text in enumerate(line):
                if text:
                    width_pt = FONT.text_length(text, 10)
                    x = xs[col + 1] - 3 - width_pt if col else xs[col] + 6
                    write(page, x, ys[row] + 16, text)
                    self.words[2 * row + 1, 2 * col + 1] = (text, x, x + width_pt)
        self.page, self.pixels = read_page(page), pixels_of(page)

    def _borders(self, rows, cols):
        """Return a cell's borders, or None if a rule runs inside it or along half a side."""
        if any((r, c) in self.level for r in rows[1:] for c in cols):
            return None
        if any((r, c) in self.upright for r in rows for c in cols[1:]):
            return None
        sides = [{(r, c) in self.upright for r in rows} for c in (cols.start, cols.stop)]
        sides += [{(r, c) in self.level for c in cols} for r in (rows.start, rows.stop)]
        if all(len(side) == 1 for side in sides):
            return BorderFill(*(THIN if side.pop() else None for side in sides))
        return None

    def _text(self, rows, cols):
        inside = [(r, *word) for (r, c), word in self.words.items() if r in rows and c in cols]
        lines = []
        for _, line in groupby(inside, lambda word: word[0]):
            words = list(line)
            spaced = (" " * round((b[2] - a[3]) / 5) + b[1] for a, b in pairwise(words))
            lines.append(words[0][1] + "".join(spaced))
        return "\n".join(lines)

    def claim(self, goes_on):
        """Each cell grows rightwards and then down for as long as `goes_on(axis, line)` says."""
        n_rows, n_cols = len(self.ys) - 1, len(self.xs) - 1
        free = {(row, col) for row in range(n_rows) for col in range(n_cols)}
        drafts = [[] for _ in range(n_rows)]
        for row, col in sorted(free):
            if (row, col) not in free:
                continue
            place = [range(row, row + 1), range(col, col + 1)]
            for axis in (1, 0):
                while goes_on(axis, place[axis].stop):
                    wider = [*place]
                    wider[axis] = range(place[axis].start, place[axis].stop + 1)
                    slots = {(r, c) for r in wider[0] for c in wider[1]}
                    if not (slots <= free and self._borders(*wider)):
                        break
                    place = wider
            rows, cols = place
            free -= {(r, c) for r in rows for c in cols}
            spans = {"row_span": len(rows), "col_span": len(cols)}
            drafts[row].append(cell(self._text(*place), borders=self._borders(*place), **spans))
        widths, heights = ([b - a for a, b in pairwise(lines)] for lines in (self.xs, self.ys))
        return claim_of(table(drafts, widths_pt=widths, heights_pt=heights))

    def label(self, goes_on):
        return verify(self.claim(goes_on), self.page, self.pixels, DPI)


def plainly(_axis, line):
    return line % 2


def in_boxes(_axis, _line):
    return True


def in_stacks(axis, line):
    return axis == 0 or line % 2


def in_pieces(_axis, _line):
    return False


AUTHORS = [plainly, in_boxes, in_stacks, in_pieces]
LABELS = ["서울", "부산광역시", "제조업", "도소매 판매", "건설", "기타 서비스"]
HEADINGS = ["금액", "증감률", "2024년", "전년 실적"]


def figures(rng):
    """Return a random table of figures, with the rows above and below it and its picture."""
    n_rows, n_cols = rng.randint(3, 5), rng.randint(2, 4)
    amounts = [f"{rng.randint(1, 10**size):,}" for size in (1, 2, 4, 6)] + ["-3.5", "△12", "-"]
    body = [["구분", *rng.sample(HEADINGS, n_cols)]]
    body += [[name, *rng.choices(amounts, k=n_cols)] for name in rng.sample(LABELS, n_rows)]
    body[2][rng.randint(1, n_cols)] = rng.choice(["", "7"])
    style = rng.choice(["ruled", "level", "three lines", "upright", "unruled"])
    blank = [""] * n_cols
    above, below = [], []
    if style != "unruled":
        above = rng.choice(
            [[], [["지역별 현황", *blank]], [["현황", *blank], [*blank, "(단위: 원)"]]]
        )
        below = rng.choice([[], [["주: 잠정치", *blank]]])
    top, bottom = len(above), len(above) + len(body)
    level = {
        "three lines": [top, top + 1, bottom],
        "upright": [top, top + 1, bottom],
        "unruled": [],
    }
    upright = range(n_cols + 2) if style in ("ruled", "upright") else ()
    lines = level.get(style, range(top, bottom + 1))
    picture = Picture([*above, *body, *below], lines, upright, ruled_rows=range(top, bottom))
    spanning = [["".join(row)] * (n_cols + 1) for row in (*above, *below)]
    return [*spanning[:top], *body, *spanning[top:]], ["title", "unit"][:top], below, picture


@pytest.mark.parametrize("seed", range(20))
def test_tables_that_print_the_same_pixels_get_the_same_grid(seed):
    rng = Random(seed)
    rows, roles_above, below, picture = figures(rng)
    at_random = [lambda _axis, _line, share=share: rng.random() < share for share in (0.4, 0.7)]
    for author in (*AUTHORS, *at_random):
        label = picture.label(author).table
        assert texts(label) == rows
        assert [c.role for c in label.cells if c.role] == [*roles_above, *["note"] * len(below)]
        assert all(c.row_span == c.col_span == 1 for c in label.cells if not c.role)


def test_each_rewrite_of_the_benchmark_changes_the_cells_and_not_the_label():
    picture = Picture([["구분", "금액"], ["서울", "10"], ["부산", "20"]], [0, 1, 3])
    cells = retyped(source_cells(picture.claim(plainly), picture.page, picture.pixels, DPI))
    for rewrite in REWRITES.values():
        rewritten = [rewrite(cells, Random(seed)) for seed in range(3)]
        assert any(len(each) != len(cells) for each in rewritten)
        for each in rewritten:
            assert shape(label_of(each, PAPER), TITLE) == shape(label_of(cells, PAPER))


def spaced_once(label):
    return [[re.sub(" +", " ", text) for text in row] for row in texts(label)]


@pytest.mark.parametrize("author", AUTHORS)
@pytest.mark.parametrize(
    ("rows", "level", "upright", "expected"),
    [
        pytest.param(
            [["담당", "기획재정부"], ["", "예산실"], ["전화", "없음"]],
            [0, 2, 3],
            [0, 1, 2],
            [["담당", "기획재정부\n예산실"], ["전화", "없음"]],
            id="a ruled box is one cell",
        ),
        pytest.param(
            [["• 교육", "10"], ["• 홍보", "(5)"]],
            [0, 2],
            [0, 1, 2],
            [["• 교육\n• 홍보", "10\n(5)"]],
            id="a bulleted list makes no rows",
        ),
        pytest.param(
            [["중소", "100"], ["기업", "(20%)"]],
            [0, 2],
            [0, 1, 2],
            [["중소\n기업", "100\n(20%)"]],
            id="a label on two lines makes no rows",
        ),
        pytest.param(
            [["업무", "과장", "국장"], ["계획", "○", ""], ["시행", "", "○"], ["보고", "○", ""]],
            [0, 1, 4],
            [0, 1, 2, 3],
            None,
            id="ticks keep their rows",
        ),
        pytest.param(
            [["등급", "일비"], ["가", "60"], ["나", "45"], ["다", "40"]],
            [0, 1, 4],
            [0, 1, 2],
            None,
            id="single syllables in step with amounts",
        ),
        pytest.param(
            [[rank, "김하나", "(02-201-3804)"] for rank in ("과장", "사무관", "주무관")],
            [0, 3],
            [0, 3],
            None,
            id="contacts",
        ),
        pytest.param(
            [["구분", "금액"], ["서울", "10"], ["부산", "20"]], [1], [], None, id="one rule"
        ),
        pytest.param(
            [["구분", "금액"], ["서울", "10"], ["부산", "20"]], [0, 1], [], None, id="no last rule"
        ),
        pytest.param(
            [["이름", "소속"], ["김하나", "총무과"], ["이두리", "기획실"], ["박세찬", "감사실"]],
            [0, 1, 4],
            [],
            None,
            id="aligned words",
        ),
        pytest.param(
            [["과장", "김하나", "(02-201-3804)"], ["사무관", "이두리", "(02-201-3805)"]],
            [0, 2],
            [0, 3],
            None,
            id="two contacts",
        ),
        pytest.param(
            [["□ 신규", "□ 변경"], ["□ 연장", "□ 폐지"], ["성명", "소속"]],
            [0, 2, 3],
            [0, 2],
            [["□ 신규 □ 변경\n□ 연장 □ 폐지"], ["성명 소속"]],
            id="tick boxes",
        ),
    ],
)
def test_what_the_page_shows(rows, level, upright, expected, author):
    label = Picture(rows, level, upright).label(author).table
    assert spaced_once(label) == (expected or rows)
    assert not any(cell.role for cell in label.cells)


@pytest.mark.parametrize("author", AUTHORS)
def test_list_markers_are_no_column(author):
    rows = [["①", "규제 영역", "10"], ["②", "적용 대상", "20"], ["③", "기간 연장", "30"]]
    label = Picture(rows, range(4), [0, 2, 3], [22, 62, 60]).label(author).table
    assert [["".join(text.split()) for text in row] for row in texts(label)] == [
        ["①규제영역", "10"], ["②적용대상", "20"], ["③기간연장", "30"],
    ]  # fmt: skip


def test_an_indented_label_does_not_pull_an_edge_through_its_neighbours():
    left, middle, right = replace(LEVEL, left=THIN), LEVEL, replace(LEVEL, right=THIN)
    rows = [
        [cell("①", borders=left), cell("규제 영역의 범위", col_span=2, borders=right), "10"],
        [cell("②", borders=left), cell(borders=middle), cell("대상", borders=right), "20"],
        [cell("③ 기간의 연장", col_span=2, borders=left), cell("끝", borders=right), "30"],
    ]
    native = table(rows, widths_pt=[18, 62, 60, 60])
    fragment = verified(claim_of(native), page_of(native))
    for word in fragment.words:
        holders = [c for c in fragment.table.cells if word.box.clipped(c.box).area]
        assert holders == [fragment.table.cells[word.cell]]
    assert [row[-1] for row in texts(fragment.table)] == ["10", "20", "30"]


def two_lines(text):
    return cell([paragraph(line) for line in text.splitlines()], row_span=2)


def label_on_page(rows, **options):
    native = table(rows, **options)
    return verified(claim_of(native), page_of(native)).table


@pytest.mark.parametrize("borders", [UNRULED, BorderFill(top=THIN)])
def test_unruled_headings_over_ruled_columns_are_cells(borders):
    headings = [cell(text, borders=borders) for text in ("절차", "담당")]
    label = label_on_page([headings, ["공고", ""], ["심사", "위원회"]])
    assert texts(label)[0] == ["절차", "담당"]
    assert not any(cell.role for cell in label.cells)


def test_like_fields_are_not_parted_at_the_rule_below_them():
    fields = [[cell(f"{name}{' ' * 16}전공", col_span=2)] for name in ("대학교", "대학원")]
    assert label_on_page([*fields, ["참여", "없음"]]).cells[1].col_span == 2


def test_the_first_heading_over_amounts_does_not_span_the_blank_corner():
    page = page_of(
        table(
            [[cell(borders=LEVEL), cell("2023", borders=LEVEL), "6월"], ["금리", "4.2", "4.7"]],
            borders=replace(LEVEL, left=THIN),
        )
    )
    page.draw_line((20, 20), (20, 40), width=THIN.width_pt)
    rows = [[cell("2023", col_span=2), "6월"], ["금리", "4.2", "4.7"]]
    label = verified(claim_of(table(rows, borders=replace(LEVEL, left=THIN))), page).table
    assert texts(label)[0] == ["", "2023", "6월"]


def test_a_blank_band_that_goes_leaves_no_column_behind():
    rows = [
        [cell("가나", col_span=2), "다라"],
        [cell("마바", col_span=2), "사아"],
        ["", cell(col_span=2)],
    ]
    assert label_on_page(rows, widths_pt=[60, 20, 80], heights_pt=[20, 20, 4]).n_cols == 2


def test_a_spaced_label_over_two_columns_is_one_cell():
    rows = [[cell("등" + " " * 32 + "급", col_span=2)], ["10", "20"], ["30", "40"], ["50", "60"]]
    assert label_on_page(rows, borders=LEVEL).cells[0].col_span == 2


@pytest.mark.parametrize("text", ["10명 이상\n30명 미만", "10명 ~\n30명"])
def test_a_range_on_two_lines_is_one_cell(text):
    label = label_on_page([[two_lines(text), "1.2"], ["2.4"]], heights_pt=[15, 20])
    assert texts(label) == [[text, "1.2"], [text, "2.4"]]


def test_a_label_before_a_merged_cell_is_not_divided_by_the_rows_after_it():
    def first_text(*others):
        rows = [[two_lines("서울\n부산"), *others, "10"], ["20"]]
        return label_on_page(rows, heights_pt=[14.8, 20]).cells[0].text

    assert (first_text(), first_text(cell("건수", row_span=2))) == ("서울", "서울\n부산")


def test_a_label_of_two_lines_at_the_top_of_many_rows_is_one_cell():
    columns = (["입학", "관리과"], "가나다라마", ["10", "20", "30", "40", "50"])
    rows = [[[paragraph(line) for line in column] for column in columns]]
    label = label_on_page(rows, heights_pt=76)
    assert (label.cells[0].text, label.cells[0].row_span) == ("입학\n관리과", 5)


def test_a_leader_ties_each_entry_of_a_list_of_contents_to_its_page():
    def rows(gap):
        return [[f"개요{gap}1", f"일정{gap}5"], [f"현황{gap}3", f"예산{gap}8"]]

    claim = claim_of(table(rows("\t"), borders=UNRULED))
    label = verified(claim, page_of(table(rows(" " * 14), borders=UNRULED))).table
    assert "개요\t1" in label.cells[0].text


def test_what_a_form_has_outside_its_rules_is_no_title_or_note():
    outside = [
        [cell(text, col_span=2, borders=UNRULED)] for text in ("신청서", "기관명:", "대표 (인)")
    ]
    label = label_on_page([*outside[:2], ["구분", "금액"], ["서울", "10"], outside[2]])
    assert [(c.text, c.role) for c in label.cells if c.col_span == 2] == [
        ("신청서", "title"), ("기관명:", None), ("대표 (인)", None),
    ]  # fmt: skip


def test_a_shaded_band_above_the_rules_is_no_title():
    band = cell("일반 사항", col_span=2, borders=UNRULED, fill="#dddddd")
    assert label_on_page([[band], ["구분", "금액"], ["서울", "10"]]).cells[0].role is None


def test_an_undrawn_edge_near_a_rule_does_not_move_it():
    left, right = replace(LEVEL, left=THIN), replace(LEVEL, right=THIN)
    rows = [
        [cell("a"), cell("b", col_span=3)],
        [cell("c", col_span=2, borders=left), cell(col_span=2, borders=right)],
        [cell("d", col_span=3), cell("e")],
    ]
    label = label_on_page(rows, widths_pt=[60, 2.5, 8, 60])
    assert {cell.box.x1 for cell in label.cells} == {80, 90.5, 150.5}


def test_a_spaced_heading_adds_no_column():
    native = table([["지역", "건    수"], ["서울", "    10"], ["부산", "    20"]], borders=LEVEL)
    assert verified(claim_of(native), page_of(native)).table.n_cols == 2


def test_double_spaces_that_line_up_in_ruled_cells_add_no_column():
    rows = [["1", "의성군    의성읍"], ["2", "의성군    금성면"], ["3", "군위군    군위읍"]]
    native = table(rows)
    assert texts(verified(claim_of(native), page_of(native)).table) == rows


def test_headings_of_several_lines_are_one_row():
    rows = [["지역\n이름", "수출\n증감률"], ["서울", "10"], ["부산", "20"]]
    native = table(rows, borders=LEVEL, heights_pt=[34, 20, 20])
    assert texts(verified(claim_of(native), page_of(native)).table) == rows


def test_amounts_in_cells_of_their_own_are_never_fused():
    rows = [[cell("합계", row_span=2), cell("10", borders=UNRULED)], [cell("20", borders=UNRULED)]]
    native = table(rows)
    assert texts(verified(claim_of(native), page_of(native)).table) == [
        ["합계", "10"],
        ["합계", "20"],
    ]


def test_a_title_and_a_unit_share_a_row_and_add_no_column():
    rows = [["현황", "", "(단위: 원)"], ["구분", "금액", "비중"], ["서울", "10", "20"]]
    label = Picture(rows, [1, 2, 3]).label(in_boxes).table
    assert [(c.col, c.col_span, c.role) for c in label.cells if not c.row] == [
        (0, 2, "title"),
        (2, 1, "unit"),
    ]


def test_prose_above_the_rules_is_a_note():
    rows = [*[["이어지는 글", ""]] * 4, ["구분", "금액"], ["서울", "10"]]
    assert Picture(rows, [4, 5, 6]).label(plainly).table.cells[0].role == "note"


def test_marks_and_words_follow_their_text_and_the_authors_grid_is_kept():
    upper, lower = BorderFill(THIN, THIN, top=THIN), BorderFill(THIN, THIN, bottom=THIN)
    marked = paragraph("예산실", superscript("1)"))
    rows = [
        [cell("부서", row_span=2), cell("기획부", borders=upper)],
        [cell(marked, borders=lower)],
    ]
    native = table(rows, header_rows=2)
    fragment = verified(claim_of(native), page_of(native))
    joined = fragment.table.cells[1]
    assert (joined.text, joined.superscripts, joined.header) == (
        "기획부\n예산실1)",
        ((7, 9),),
        True,
    )
    assert [(word.text, word.cell) for word in fragment.words] == [
        ("부서", 0), ("기획부", 1), ("예산실1)", 1),
    ]  # fmt: skip
    assert len(fragment.looks) == 2
    assert texts(fragment.native) == [["부서", "기획부"], ["부서", "예산실1)"]]


def test_the_authors_grid_has_only_the_rows_on_this_page():
    native = table([["구분", "금액"], [cell("시", row_span=2), "10"], ["20"]], header_rows=1)
    printed = table([["구분", "금액"], ["시", "20"]])
    places = claim_of(printed).cells
    kept = [each for each in native.cells if (each.row, each.col) != (1, 1)]
    cells = tuple(replace(place, cell=each) for place, each in zip(places, kept, strict=True))
    fragment = verified(replace(claim_of(native), cells=cells), page_of(printed))
    assert texts(fragment.native) == [["구분", "금액"], ["시", "20"]]
    assert {type(cell.row) for cell in fragment.native.cells} == {int}


@pytest.mark.parametrize(("jog_pt", "n_cols"), [(5, 2), (12, 3)])
def test_rules_a_few_points_apart_that_share_no_row_are_one(jog_pt, n_cols):
    rows = [[cell("a", col_span=2), "b"], ["c", cell("d", col_span=2)]]
    native = table(rows, widths_pt=[60, jog_pt, 60])
    assert verified(claim_of(native), page_of(native)).table.n_cols == n_cols


def test_an_unruled_band_between_ruled_blocks_goes():
    native = table([["a", "b"], [cell(borders=UNRULED)] * 2, ["c", "d"]], heights_pt=[20, 10, 20])
    assert texts(verified(claim_of(native), page_of(native)).table) == [["a", "b"], ["c", "d"]]


def test_a_line_drawn_over_the_table_parts_cells_as_a_border_does():
    native = table([["가나"], ["다라"]], borders=UNRULED)
    page = page_of(native)
    assert len(verified(claim_of(native), page).table.cells) == 1
    page.draw_line((20, 40), (100, 40), width=0.5)
    assert texts(verified(claim_of(native), page).table) == [["가나"], ["다라"]]


def test_an_underline_inside_a_cell_does_not_part_it():
    native = table([[cell("가나\n다라", row_span=2, col_span=2), "a"], ["b"], ["c", "d", "e"]])
    page = page_of(native)
    before = verified(claim_of(native), page).table
    page.draw_line((100, 40), (180, 40), width=0.5)
    assert verified(claim_of(native), page).table == before


@pytest.mark.parametrize(
    ("second_pt", "word_pt"),
    [
        pytest.param(Box(20, 0, 100, 20), Box(5, 5, 15, 15), id="overlap"),
        pytest.param(Box(50, 0, 90, 20), Box(5, 5, 15, 15), id="hole"),
        pytest.param(Box(50, 0, 100, 20), Box(45, 5, 55, 15), id="an edge through a word"),
    ],
)
def test_a_label_that_contradicts_itself_is_refused(second_pt, word_pt):
    cells = (Cell(0, 0, text="a", box=Box(0, 0, 50, 20)), Cell(0, 1, box=second_pt))
    with pytest.raises(VerificationError, match="inconsistent"):
        check_label(Table(1, 2, cells), [Word("a", word_pt, 0)], Box(0, 0, 100, 20))
