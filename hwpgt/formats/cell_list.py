"""A table as a record of addressed cells, as a stranger's code or file gives it."""

import math
from collections.abc import Mapping
from typing import Any

from hwpgt.formats.grid import MAX_SLOTS, fill_gaps
from hwpgt.metrics.padding import PADDING
from hwpgt.table import Box, Cell, Table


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


def read_box(record: Mapping[str, Any]) -> Box | None:
    if record.get("box") is None or not len(record["box"]):
        return None
    box = Box(*map(float, record["box"]))
    if not all(map(math.isfinite, box)):
        raise ValueError(f"{list(box)} is not a box")
    return box


def encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which Parquet cannot store."""
    return text.encode(errors="replace").decode()


def _cell(cell: Mapping[str, Any]) -> Cell:
    return Cell(
        int(cell["row"]),
        int(cell["col"]),
        int(cell.get("row_span", 1)),
        int(cell.get("col_span", 1)),
        "" if cell.get("text") is None else encodable(str(cell["text"])),
        tuple((int(start), int(end)) for start, end in cell.get("superscripts") or ()),
        bool(cell.get("header")),
        tuple(encodable(str(flag)) for flag in cell.get("flags") or ()),
        read_box(cell),
    )
