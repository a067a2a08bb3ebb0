"""PubTables-1M: a table's structure as boxes, in Pascal VOC XML, and its words."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import Any, NamedTuple

from lxml import etree
from lxml.builder import E

from hwpgt.formats.html import header_row_count
from hwpgt.table import Box, Cell, Table, Word

STRUCTURE_CLASSES = (TABLE, COLUMN, ROW, COLUMN_HEADER, PROJECTED_ROW_HEADER, SPANNING_CELL) = (
    "table",
    "table column",
    "table row",
    "table column header",
    "table projected row header",
    "table spanning cell",
)
"""In the order of Table Transformer's class numbers."""
MOST_SKEW_ROWS = 0.25
"""How far a cell's edge may lie from its grid line, in heights of a typical row."""


class LabelledBox(NamedTuple):
    name: str
    box_px: Box


class Grid(NamedTuple):
    xs_px: list[float]
    ys_px: list[float]

    def box(self, rows: range, cols: range) -> Box:
        xs, ys = self
        return Box(xs[cols.start], ys[rows.start], xs[cols.stop], ys[rows.stop])


def upright_grid(table: Table) -> Grid | None:
    """The lines that the cells' boxes lie on. None if they lie on none, as in a skewed scan."""
    across: list[list[float]] = [[] for _ in range(table.n_cols + 1)]
    down: list[list[float]] = [[] for _ in range(table.n_rows + 1)]
    for cell in table.cells:
        if cell.box:
            across[cell.cols.start].append(cell.box.x0)
            across[cell.cols.stop].append(cell.box.x1)
            down[cell.rows.start].append(cell.box.y0)
            down[cell.rows.stop].append(cell.box.y1)
    if not all(across + down):
        return None
    grid = Grid(*([round(fmean(edges), 2) for edges in axis] for axis in (across, down)))
    row_height_px = median(below - above for above, below in pairwise(grid.ys_px))
    stray_px = max(max(edges) - min(edges) for edges in across + down) / 2
    in_order = all(before < after for lines in grid for before, after in pairwise(lines))
    return grid if in_order and stray_px <= MOST_SKEW_ROWS * row_height_px else None


def structure_boxes(table: Table, grid: Grid) -> list[LabelledBox]:
    """Rows and columns meet edge to edge."""
    rows, cols, n_header = range(table.n_rows), range(table.n_cols), header_row_count(table)

    def span_class(cell: Cell) -> str:
        in_body = max(n_header, 1) <= cell.row < table.n_rows - 1
        heads_rows = in_body and cell.cols == cols and cell.row_span == 1 and cell.text.strip()
        return PROJECTED_ROW_HEADER if heads_rows else SPANNING_CELL

    spanning = (cell for cell in table.cells if cell.row_span * cell.col_span > 1)
    extents = [
        (TABLE, rows, cols),
        *((COLUMN, rows, range(col, col + 1)) for col in cols),
        *((ROW, range(row, row + 1), cols) for row in rows),
        *[(COLUMN_HEADER, range(n_header), cols)] * (n_header > 0),
        *((span_class(cell), cell.rows, cell.cols) for cell in spanning),
    ]
    return [LabelledBox(name, grid.box(*extent)) for name, *extent in extents]


def to_voc(file_name: str, size_px: tuple[int, int], boxes: Iterable[LabelledBox]) -> bytes:
    width, height = size_px
    objects = (
        E.object(
            E.name(name),
            E.pose("Frontal"),
            *(E(tag, "0") for tag in ("truncated", "difficult", "occluded")),
            E.bndbox(*map(E, ("xmin", "ymin", "xmax", "ymax"), (f"{at:.2f}" for at in box))),
        )
        for name, box in boxes
    )
    annotation = E.annotation(
        E.filename(file_name),
        E.size(E.width(str(width)), E.height(str(height)), E.depth("3")),
        E.segmented("0"),
        *objects,
    )
    return etree.tostring(annotation, encoding="utf-8", xml_declaration=True, pretty_print=True)


def to_words(words: Sequence[Word]) -> list[dict[str, Any]]:
    """Only their order is given: lines or blocks by cell would give the answer away."""
    return [
        {
            "bbox": list(w.box),
            "text": w.text,
            "flags": 0,
            "span_num": n,
            "line_num": 0,
            "block_num": 0,
        }
        for n, w in enumerate(words)
    ]
