"""PubTables-1M: a table's rows, columns and spans as boxes in Pascal VOC XML, and its words.

An export has `structure/`, of table crops, and `detection/`, of pages.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple

from hwpgt.formats.headers import has_roles
from hwpgt.formats.samples import Crop, Exporter, Sample, Samples, short_split
from hwpgt.table import Box, Cell, Table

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
_VOC_FILE = """\
<?xml version="1.0" encoding="utf-8"?>
<annotation>
  <filename>{}</filename>
  <size><width>{}</width><height>{}</height><depth>3</depth></size>
  <segmented>0</segmented>
{}</annotation>
"""
_VOC_OBJECT = """\
  <object>
    <name>{}</name>
    <pose>Frontal</pose><truncated>0</truncated><difficult>0</difficult><occluded>0</occluded>
    <bndbox><xmin>{:.2f}</xmin><ymin>{:.2f}</ymin><xmax>{:.2f}</xmax><ymax>{:.2f}</ymax></bndbox>
  </object>
"""


class LabelledBox(NamedTuple):
    name: str
    box_px: Box


class _GridLines(NamedTuple):
    xs_px: list[float]
    ys_px: list[float]

    def box(self, rows: range, cols: range) -> Box:
        xs, ys = self
        return Box(xs[cols.start], ys[rows.start], xs[cols.stop], ys[rows.stop])


class Writer(Exporter):
    batch_rows = 32
    row_cpu_s = 0.012

    @property
    def folders(self) -> Sequence[str]:
        return ("tables", "pages")

    def write(self, samples: Samples) -> None:
        for crop, boxes in structures(samples):
            _write_voc(samples, "structure", crop, boxes)
            samples.write(f"structure/words/{crop.id}_words.json", _words_json(crop))
        for page in samples.pages():
            # Table Transformer's loader would learn an ignore region as background.
            if page.unlabelled_px:
                samples.leave_out(page, "ignore_region")
            else:
                _write_voc(samples, "detection", page, as_tables(page.tables_px.values()))


# A table as boxes, which COCO uses too


def structures(samples: Samples) -> Iterator[tuple[Crop, list[LabelledBox]]]:
    """Each crop that has an upright grid, with its boxes. The others are counted as left out."""
    for crop in samples.crops():
        if not all(cell.box for cell in crop.table.cells):
            samples.leave_out(crop, "no_cell_boxes")
        elif grid := _upright_grid(crop.table):
            yield crop, _structure_boxes(crop.table, crop.heading_rows, grid)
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
            across[cell.col].append(cell.box.x0)
            across[cell.col + cell.col_span].append(cell.box.x1)
            down[cell.row].append(cell.box.y0)
            down[cell.row + cell.row_span].append(cell.box.y1)
    if not all(across + down):
        return None
    grid = _GridLines(*([round(fmean(edges), 2) for edges in axis] for axis in (across, down)))
    row_height_px = median(below - above for above, below in pairwise(grid.ys_px))
    stray_px = max(max(edges) - min(edges) for edges in across + down) / 2
    in_order = all(before < after for lines in grid for before, after in pairwise(lines))
    return grid if in_order and stray_px <= MAX_SKEW_ROWS * row_height_px else None


def _structure_boxes(table: Table, n_header: int, grid: _GridLines) -> list[LabelledBox]:
    """Rows and columns meet edge to edge."""
    rows, cols, is_decided = range(table.n_rows), range(table.n_cols), has_roles(table)

    def span_class(cell: Cell) -> str:
        if is_decided:
            heads_rows = cell.role in ("row_header", "key")
        else:
            heads_rows = max(n_header, 1) <= cell.row < table.n_rows - 1
        is_a_row = cell.cols == cols and cell.row_span == 1 and cell.text.strip()
        return PROJECTED_ROW_HEADER if heads_rows and is_a_row else SPANNING_CELL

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


def _write_voc(samples: Samples, task: str, sample: Sample, boxes: Iterable[LabelledBox]) -> None:
    # Table Transformer's script looks only for JPEGs.
    image, split = f"{sample.id}.jpg", short_split(sample.split)
    annotation, size_px = f"{split}/{sample.id}.xml", sample.picture.image.size
    whole = Box(0, 0, *size_px)
    objects = "".join(_VOC_OBJECT.format(name, *box.clipped(whole)) for name, box in boxes)
    samples.write(f"{task}/images/{image}", sample.picture.as_jpeg())
    samples.write(
        f"{task}/{annotation}", _VOC_FILE.format(escape(image), *size_px, objects).encode()
    )
    samples.enter(f"{task}/{split}_filelist.txt", annotation)
    samples.take(sample)


def _words_json(crop: Crop) -> bytes:
    """Only their order is given: lines or blocks by cell would give the answer away."""
    words = (word for word in crop["words"] or () if not crop.table.cells[word["cell"]].flags)
    entries = [
        {
            "bbox": word["box"],
            "text": word["text"],
            "flags": 0,
            "span_num": number,
            "line_num": 0,
            "block_num": 0,
        }
        for number, word in enumerate(words)
    ]
    # It is ASCII, since the loader opens it in the system's encoding.
    return json.dumps(entries).encode()
