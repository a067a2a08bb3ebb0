from dataclasses import replace

from hwpgt.metrics.doubts import Trust, judged_cells
from hwpgt.table import Cell, Table


def table_of(*rows, doubted=()):
    cells = [
        Cell(r, c, text=text, doubts=("text",) * (text in doubted))
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
    ]
    return Table(len(rows), len(rows[0]), tuple(cells))


TRUTH = table_of(["구분", "금액"], ["가", "1,200"], ["나", "30"], ["다", ""])


def test_garbled_and_invented_numbers_count_and_a_blank_row_moves_nothing():
    rows = ["구분", "금액"], ["", ""], ["가", "1200"], ["나", "3O"], ["다", "7"]
    judged = list(judged_cells(TRUTH, table_of(*rows, doubted=["3O"])))
    numbers = {one.cell.text: one.is_right for one in judged if one.is_numeric}
    assert numbers == {"1200": True, "3O": False, "7": False}
    trust = Trust.of(judged)
    assert (trust.marked_share, trust.unmarked_precision) == (1 / 3, 1 / 2)


def test_a_right_number_at_the_wrong_address_is_wrong_and_a_picture_is_not_judged():
    swapped = table_of(["구분", "금액"], ["가", "30"], ["나", "1,200"], ["다", ""])
    assert Trust.of(judged_cells(TRUTH, swapped)) == (2, 2, 0)
    cells = [replace(c, flags=("picture",)) if c.text == "30" else c for c in TRUTH.cells]
    assert Trust.of(judged_cells(replace(TRUTH, cells=tuple(cells)), swapped)) == (1, 1, 0)
