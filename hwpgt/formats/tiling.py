"""Making a table that tiles out of the cells that another tool wrote.

They come as rows, as in HTML, or as a list of addressed cells. Slots left over become padding.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hwpgt.errors import HwpgtError
from hwpgt.table import PADDING, Box, Cell, Table

Size = tuple[float, float]
"""A width and a height."""

MAX_SLOTS = 50_000
"""No table with more rows × columns than this is read."""
_MAX_COL_SPAN = 1000
"""This is HTML's own limit."""
_MAX_OVERHANG_COLS = 50
"""A span that reaches further than this past the other rows means "the whole row"."""


def rows_to_table(rows: Sequence[Sequence[Cell]]) -> Table:
    """Place each row's cells left to right, as a browser does; their addresses are ignored.

    A span stops at another cell or the last row, and slots left over become padding.
    """
    cells: list[Cell] = []
    free_from_row: list[int] = []
    for row, written in enumerate(rows):
        col = 0
        for cell in written:
            while col < len(free_from_row) and free_from_row[col] > row:
                col += 1
            end = _span_end(free_from_row, row, col, cell.col_span)
            row_span = min(cell.row_span, len(rows) - row)
            free_from_row[col:end] = [row + row_span] * (end - col)
            cells.append(replace(cell, row=row, col=col, row_span=row_span, col_span=end - col))
            col = end
            check_size(1, col)
    return fill_gaps(_without_overhang(cells), PADDING)


def fill_gaps(cells: Sequence[Cell], flags: tuple[str, ...] = ()) -> Table:
    """The table of cells that do not overlap, with a blank cell in each slot that they leave."""
    if not cells:
        return Table(0, 0, ())
    n_rows = max(cell.rows.stop for cell in cells)
    n_cols = max(cell.cols.stop for cell in cells)
    check_size(n_rows, n_cols)
    taken = {(row, col) for cell in cells for row in cell.rows for col in cell.cols}
    blanks = (
        Cell(row, col, flags=flags)
        for row in range(n_rows)
        for col in range(n_cols)
        if (row, col) not in taken
    )
    return Table(n_rows, n_cols, (*cells, *blanks))


def check_size(n_rows: int, n_cols: int) -> None:
    if n_rows * n_cols > MAX_SLOTS:
        raise HwpgtError(f"the table has more than {MAX_SLOTS:,} slots (rows × columns)")


def _span_end(free_from_row: list[int], row: int, col: int, col_span: int) -> int:
    end = col + min(col_span, _MAX_COL_SPAN)
    covered = range(col + 1, min(end, len(free_from_row)))
    return next((taken for taken in covered if free_from_row[taken] > row), end)


def _without_overhang(cells: list[Cell]) -> list[Cell]:
    """Cut back `colspan="100"`. A span that is merely a little too long stays, and is an error."""
    if not cells:
        return cells
    last_start = max(cell.col for cell in cells)
    ends = {cell.cols.stop for cell in cells if cell.cols.stop > last_start}
    width = min(ends)
    if max(ends) - width <= _MAX_OVERHANG_COLS:
        return cells
    return [replace(cell, col_span=min(cell.col_span, width - cell.col)) for cell in cells]


# A list of addressed cells


def read_cell_list(record: Mapping[str, Any]) -> Table:
    """Slots that no cell covers become padding, as many tools leave blank cells out."""
    cells = [_cell(cell) for cell in record["cells"]]
    if sum(len(cell.rows) * len(cell.cols) for cell in cells) > MAX_SLOTS:
        raise ValueError(f"the cells cover more than {MAX_SLOTS:,} slots")
    last_row, last_col = int(record.get("n_rows", 0)) - 1, int(record.get("n_cols", 0)) - 1
    has_corner = any(cell.rows.stop > last_row and cell.cols.stop > last_col for cell in cells)
    if min(last_row, last_col) >= 0 and not has_corner:
        cells.append(Cell(last_row, last_col, flags=PADDING))
    return fill_gaps(cells, PADDING)


def untangled(cells: Sequence[Cell], n_rows: int = 0, n_cols: int = 0) -> Table:
    """Make a table of a tool's cells that may overlap, with blank cells where it wrote none.

    A cell that runs into an earlier one loses its spans, or joins the one that has its place.
    """
    check_size(sum(len(cell.rows) * len(cell.cols) for cell in cells), 1)
    placed: list[Cell] = []
    owners: dict[tuple[int, int], int] = {}
    for cell in cells:
        if (index := owners.get((cell.row, cell.col))) is not None:
            if cell.text != placed[index].text:
                text = f"{placed[index].text} {cell.text}".strip()
                placed[index] = replace(placed[index], text=text)
            continue
        slots = [(row, col) for row in cell.rows for col in cell.cols]
        if not slots or any(slot in owners for slot in slots):
            cell, slots = replace(cell, row_span=1, col_span=1), [(cell.row, cell.col)]
        owners |= dict.fromkeys(slots, len(placed))
        placed.append(cell)
    if placed and min(n_rows, n_cols) > 0 and (n_rows - 1, n_cols - 1) not in owners:
        placed.append(Cell(n_rows - 1, n_cols - 1))
    return fill_gaps(placed)


def read_box(record: Mapping[str, Any]) -> Box | None:
    return box_in_px(record.get("box"), None, None)


def box_in_px(sides: Any, frame: Size | None, size_px: Size | None) -> Box | None:
    """Scale a box from a page of the size `frame` to the image. With no frame it is in pixels."""
    if sides is None or not len(sides):
        return None
    box = Box(*map(float, sides))
    if not all(map(math.isfinite, box)):
        raise ValueError(f"{list(box)} is not a box")
    if not frame:
        return box
    if not size_px:
        return None
    x, y = size_px[0] / frame[0], size_px[1] / frame[1]
    return Box(box.x0 * x, box.y0 * y, box.x1 * x, box.y1 * y)


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which Parquet cannot store."""
    return text.encode(errors="replace").decode()


def _cell(cell: Mapping[str, Any]) -> Cell:
    text = cell.get("text")
    # A data frame has NaN for a blank cell.
    is_blank = text is None or (isinstance(text, float) and math.isnan(text))
    return Cell(
        int(cell["row"]),
        int(cell["col"]),
        int(cell.get("row_span", 1)),
        int(cell.get("col_span", 1)),
        "" if is_blank else encodable(str(text)),
        tuple((int(start), int(end)) for start, end in cell.get("superscripts") or ()),
        bool(cell.get("header")),
        tuple(encodable(str(flag)) for flag in cell.get("flags") or ()),
        read_box(cell),
    )
