"""PubTables-1M: a table's rows, columns and spans as boxes in Pascal VOC XML, and its words.

An export has `structure/`, of table crops, and `detection/`, of pages.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from lxml import etree
from lxml.builder import E

from hwpgt.formats.html import header_row_count
from hwpgt.formats.samples import Crop, Page, Samples, short_split, write_file
from hwpgt.table import Box, Cell, Table, Word

STRUCTURE_CLASSES = (TABLE, COLUMN, ROW, COLUMN_HEADER, PROJECTED_ROW_HEADER, SPANNING_CELL) = (
    "table",
    "table column",
    "table row",
    "table column header",
    "table projected row header",
    "table spanning cell",
)
"""They are in the order of Table Transformer's class numbers."""
MAX_SKEW_ROWS = 0.25
"""How far a cell's edge may lie from its grid line, in heights of a typical row."""


class LabelledBox(NamedTuple):
    name: str
    box_px: Box


class _GridLines(NamedTuple):
    xs_px: list[float]
    ys_px: list[float]

    def box(self, rows: range, cols: range) -> Box:
        xs, ys = self
        return Box(xs[cols.start], ys[rows.start], xs[cols.stop], ys[rows.stop])


def export(samples: Samples, folder: Path) -> None:
    structure = folder / "structure"
    for crop, boxes in structures(samples):
        _write_voc(structure, crop, boxes)
        words = _word_entries(
            [word for word in crop.words if not crop.table.cells[word.cell].flags]
        )
        write_file(structure / "words" / f"{crop.picture.id}_words.json", ascii_json(words))
        samples.take(crop)
    for page in samples.pages():
        # Table Transformer's loader would learn an ignore region as background.
        if page.unlabelled_px:
            samples.leave_out(page, "ignore_region")
        else:
            _write_voc(folder / "detection", page, as_tables(page.tables_px))
            samples.take(page)


# A table as boxes, which COCO uses too


def structures(samples: Samples) -> Iterator[tuple[Crop, list[LabelledBox]]]:
    """Each crop that has an upright grid, with its boxes. The others are counted as left out."""
    for crop in samples.crops():
        if not all(cell.box for cell in crop.table.cells):
            samples.leave_out(crop, "no_cell_boxes")
        elif grid := _upright_grid(crop.table):
            yield crop, _structure_boxes(crop.table, grid)
        else:
            samples.leave_out(crop, "skewed")


def as_tables(boxes_px: Iterable[Box]) -> list[LabelledBox]:
    return [LabelledBox(TABLE, box) for box in boxes_px]


def _upright_grid(table: Table) -> _GridLines | None:
    """The lines that the cells' boxes lie on, or None if there are none, as in a skewed scan."""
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
    grid = _GridLines(*([round(fmean(edges), 2) for edges in axis] for axis in (across, down)))
    row_height_px = median(below - above for above, below in pairwise(grid.ys_px))
    stray_px = max(max(edges) - min(edges) for edges in across + down) / 2
    in_order = all(before < after for lines in grid for before, after in pairwise(lines))
    return grid if in_order and stray_px <= MAX_SKEW_ROWS * row_height_px else None


def _structure_boxes(table: Table, grid: _GridLines) -> list[LabelledBox]:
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


# The files


def ascii_json(value: object) -> bytes:
    """The JSON is in ASCII, since the formats' loaders open files in the system's encoding."""
    return json.dumps(value).encode()


def _write_voc(root: Path, sample: Crop | Page, boxes: Iterable[LabelledBox]) -> None:
    # Table Transformer's training script looks only for .jpg files.
    picture, split = sample.picture.as_jpeg(), short_split(sample.split)
    annotation, whole = f"{split}/{picture.id}.xml", Box(0, 0, *picture.size_px)
    inside = [LabelledBox(name, box.clipped(whole)) for name, box in boxes]
    write_file(root / "images" / picture.file_name, picture.data)
    write_file(root / annotation, _voc_xml(picture.file_name, picture.size_px, inside))
    with (root / f"{split}_filelist.txt").open("a", encoding="utf-8") as listing:
        print(annotation, file=listing)


def _voc_xml(file_name: str, size_px: tuple[int, int], boxes: Iterable[LabelledBox]) -> bytes:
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


def _word_entries(words: Sequence[Word]) -> list[dict[str, Any]]:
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
