import pytest

from hwpgt.hwp.document import all_tables
from hwpgt.synth.build import cell, document, paragraph, superscript, table


def test_cells_flow_around_spans():
    made = table(
        [[cell("가", row_span=2), cell("나", col_span=2)], ["다", "라"]],
        widths_pt=[10, 20, 30],
        heights_pt=[5, 7],
        header_rows=1,
    )
    assert [(c.row, c.col, c.width_pt, c.height_pt, c.header) for c in made.cells] == [
        (0, 0, 10, 12, True),
        (0, 1, 50, 5, True),
        (1, 1, 20, 7, False),
        (1, 2, 30, 7, False),
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["가", "나"], ["다"]],
        [["가"], ["나", "다"]],
        [[cell("가", row_span=2)]],
        [["가", cell("나", row_span=2)], [cell("다", col_span=2)]],
    ],
)
def test_cells_that_do_not_tile_are_refused(rows):
    with pytest.raises(ValueError, match=r"overlaps|do not fill"):
        table(rows)


def test_loose_items_share_a_paragraph():
    made = table([[["1", superscript("2)"), paragraph("가"), "나"], ""]])
    texts = [[[run.text for run in p.items] for p in c.paragraphs] for c in made.cells]
    assert texts == [[["1", "2)"], ["가"], ["나"]], [[]]]


def test_a_table_is_content():
    inner = table([["가"]])
    outer = table([[inner]])
    assert all_tables(document("제목", outer)) == [outer, inner]
