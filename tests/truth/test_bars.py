from dataclasses import replace

import pytest

from hwpgt.hwp.styles import Border, BorderFill
from hwpgt.synth.build import RULED, THIN, cell, table
from tests.truth.pages import claim_of, page_of, texts, verified

HEADINGS = ["구분", "1월", "2월", "3월"]
SIDES = BorderFill(left=THIN, right=THIN)
TOP, BOTTOM = replace(SIDES, top=THIN), replace(SIDES, bottom=THIN)


def label(rows, heights_pt):
    native = table([HEADINGS, *rows], widths_pt=[50] * 4, heights_pt=[20, *heights_pt])
    return verified(claim_of(native), page_of(native)).table


def filled_bar(task, months, top=TOP, bottom=BOTTOM):
    ends = BorderFill(left=THIN, right=THIN, top=top.top, bottom=bottom.bottom)
    return [
        [cell(task, row_span=3, borders=ends), *(cell(borders=top) for _ in range(3))],
        [cell(borders=SIDES, fill="#3070c0" if month in months else None) for month in range(3)],
        [cell(borders=bottom) for _ in range(3)],
    ]


@pytest.mark.parametrize("months", [{0}, {1, 2}, {0, 1, 2}])
def test_a_filled_bar_leaves_its_row_whole(months):
    assert texts(label(filled_bar("설계", months), [9, 9, 9])) == [HEADINGS, ["설계", "", "", ""]]


def test_a_heavy_border_is_a_bar():
    barred = replace(TOP, bottom=Border(width_pt=3))
    rows = [
        [cell("설계", row_span=2), cell(borders=barred), cell(borders=TOP), cell(borders=TOP)],
        [cell(borders=BOTTOM) for _ in range(3)],
    ]
    assert texts(label(rows, [14, 14])) == [HEADINGS, ["설계", "", "", ""]]


def test_tasks_in_one_ruled_box_have_a_row_for_each_bar():
    rows = [*filled_bar("설계", {0}, bottom=SIDES), *filled_bar("개발", {1}, top=SIDES)]
    assert texts(label(rows, [9] * 6))[1:] == [["설계", "", "", ""], ["개발", "", "", ""]]


def test_a_rule_right_across_parts_a_plan_from_its_outcome():
    rows = [[cell("설계", row_span=2), cell(fill="#3070c0"), "", ""], [cell(borders=RULED), "", ""]]
    assert label(rows, [14, 14]).n_rows == 3


def test_a_milestone_across_tasks_joins_none_of_their_rows():
    shaded = [cell(borders=SIDES, fill="#3070c0") for _ in range(3)]
    rows = [
        [*HEADINGS, "4월"],
        ["설계", cell("보고", row_span=2), *shaded],
        ["개발", *(cell(borders=BOTTOM) for _ in range(3))],
    ]
    native = table(rows, widths_pt=[50] * 5, heights_pt=20)
    assert len(verified(claim_of(native), page_of(native)).table.cells) == 14
