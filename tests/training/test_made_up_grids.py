from random import Random

import numpy as np

from hwpgt.table import Cell, Table
from hwpgt.training.augment import ornamented
from hwpgt.training.synthetic_tables import made_up_grid, made_up_table

TABLES = [made_up_table(Random(seed)) for seed in range(120)]


def test_every_made_up_table_tiles_a_grid_and_uses_all_its_lines():
    for made in TABLES:
        cells = sorted((c.row, c.col, c.row_span, c.col_span) for c in made.cells)
        rows, cols = ({cell[axis] for cell in cells} for axis in (0, 1))
        table = Table(len(rows), len(cols), tuple(Cell(*cell) for cell in cells))
        assert (rows, cols) == (set(range(table.n_rows)), set(range(table.n_cols)))


def test_a_rate_follows_a_cell_of_its_own_extent():
    assert any(made.rate_rows for made in TABLES)
    assert any(made.rate_cols for made in TABLES)
    for made in TABLES:
        ends = {(c.row + c.row_span, c.col + c.col_span) for c in made.cells if not c.is_rate}
        for rate in (cell for cell in made.cells if cell.is_rate):
            if made.rate_rows:
                assert rate.row in made.rate_rows
                assert (rate.row, rate.col + rate.col_span) in ends
            else:
                assert rate.col in made.rate_cols
                assert (rate.row + rate.row_span, rate.col) in ends


def test_an_ornament_stays_inside_one_cell():
    n_added = 0
    for seed in range(40):
        plain = made_up_grid(Random(seed))
        added = ornamented(plain, Random(seed)).marks.horizontal[len(plain.marks.horizontal) :]
        n_added += len(added)
        for y, x0, x1, *_ in added:
            first, last = np.searchsorted(plain.xs, [x0, x1]) - 1
            assert len(set(plain.owners[np.searchsorted(plain.ys, y) - 1, first : last + 1])) == 1
    assert n_added > 40
