"""The kind of a table on no page, going by its stored sizes and colours."""

from itertools import accumulate

from hwpgt.hwp.document import NativeCell, NativeTable
from hwpgt.hwp.geometry import column_edges_pt, solve_edges
from hwpgt.hwp.text import cell_text
from hwpgt.table import Box, Cell
from hwpgt.truth.colors import fill_rgb
from hwpgt.truth.grid import ShownCell, VisibleGrid, visible_grid
from hwpgt.truth.kind import Kind, table_kind
from hwpgt.truth.letters import cell_letters, is_hidden, shown_text

# A track that no cell gives a size to must still keep its two edges in order.
MIN_STEP_PT = 0.02


def _visible_grid(table: NativeTable) -> VisibleGrid:
    background = fill_rgb(table.border_fill.fill)
    gap = table.cell_spacing_pt
    xs = _apart(column_edges_pt(table))
    ys = _apart(
        solve_edges(table.n_rows, ((c.row, c.row_span, _height_pt(c) + gap) for c in table.cells))
    )
    shown = []
    for cell in table.cells:
        whole = cell_text(cell)
        letters = cell_letters(cell, whole.text)
        behind = fill_rgb(cell.border_fill.fill, background)
        offsets = {letter.offset for letter in letters if not is_hidden(letter.style, behind)}
        text = shown_text(whole, letters, offsets)
        box = Box(
            xs[cell.col], ys[cell.row], xs[cell.col + cell.col_span], ys[cell.row + cell.row_span]
        )
        content = Cell(0, 0, 1, 1, text.text, text.superscripts, cell.header, text.flags)
        shown.append(ShownCell(content, box, cell.border_fill))
    return visible_grid(shown, background)


def native_kind(table: NativeTable) -> Kind:
    grid = _visible_grid(table)
    background = fill_rgb(table.border_fill.fill)
    fills = [fill_rgb(table.cells[index].border_fill.fill, background) for index in grid.sources]
    return table_kind(grid.table, fills)


def _height_pt(cell: NativeCell) -> float:
    """The stored height is a minimum. Content sets the real one, even an empty paragraph."""
    lines = cell.paragraphs[-1].lines if cell.paragraphs else ()
    if lines:
        content_pt = lines[-1].top_pt + lines[-1].height_pt
    else:
        content_pt = sum(paragraph.end_style.size_pt for paragraph in cell.paragraphs)
    return max(cell.height_pt, content_pt + cell.margins.top + cell.margins.bottom)


def _apart(edges_pt: list[float]) -> list[float]:
    return list(accumulate(edges_pt, lambda last, edge: max(edge, last + MIN_STEP_PT)))
