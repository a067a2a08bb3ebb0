from random import Random

from hwpgt.table import Cell, Table
from hwpgt.training.synthetic_tables import sample_table

TABLES = [sample_table(Random(seed)) for seed in range(120)]


def test_every_synthetic_table_tiles_a_grid_and_uses_all_its_lines():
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
