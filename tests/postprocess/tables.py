"""Tables written as text: rows part at `;` and cells at `|`. `a^2` spans rows and `a>2` columns."""

import re
from dataclasses import replace
from itertools import accumulate

from hwpgt.formats.tiling import rows_to_table
from hwpgt.table import Box, Cell

_CELL = re.compile(r"(.*?)(?:\^(\d+))?(?:>(\d+))?", re.DOTALL)


def table_of(text):
    def cell(written):
        text, rows, cols = _CELL.fullmatch(written).groups()
        return Cell(0, 0, int(rows or 1), int(cols or 1), text)

    return rows_to_table([list(map(cell, row.split("|"))) for row in text.split(";")])


def text_of(table):
    def written(cell):
        spans = (("^", cell.row_span), (">", cell.col_span))
        return cell.text + "".join(f"{mark}{span}" for mark, span in spans if span > 1)

    return ";".join("|".join(map(written, row)) for row in table.cells_by_row())


def placed(table, left, top, widths, row_px):
    xs = list(accumulate(widths, initial=left))
    cells = tuple(
        replace(
            c, box=Box(xs[c.col], top + c.row * row_px, xs[c.cols.stop], top + c.rows.stop * row_px)
        )
        for c in table.cells
    )
    return replace(table, cells=cells, box=Box.around(cell.box for cell in cells))
