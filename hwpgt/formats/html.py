"""Tables as HTML."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from hwpgt.formats.grid import MAX_SLOTS, check_size, rows_to_table
from hwpgt.formats.inline import CellText, Event, cell_html, html_events
from hwpgt.table import Cell, Table

CELL_TAGS = ("td", "th")
SECTION_TAGS = ("thead", "tbody", "tfoot")


def to_html(table: Table) -> str:
    """Header rows go in `thead` as `td`, since PubTabNet's TEDS ignores the text of `th`."""
    rows: list[list[str]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row].append(_td(cell))
    lines = [f"<tr>{''.join(row)}</tr>" for row in rows]
    if not (n_header := header_row_count(table)):
        return f"<table>{''.join(lines)}</table>"
    head, body = "".join(lines[:n_header]), "".join(lines[n_header:])
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def header_row_count(table: Table) -> int:
    """How many rows at the top hold only header cells, none of which reaches further down."""
    count = min((cell.row for cell in table.cells if not cell.header), default=table.n_rows)
    for cell in reversed(table.cells):
        if cell.row < count < cell.rows.stop:
            count = cell.row
    return count


def _td(cell: Cell) -> str:
    spans = (("rowspan", cell.row_span), ("colspan", cell.col_span))
    attributes = "".join(f' {name}="{span}"' for name, span in spans if span > 1)
    return f"<td{attributes}>{cell_html(cell)}</td>"


def read_html(html: str) -> list[Table]:
    """Every outermost table that has a cell. A nested table is text in its parent's cell."""
    reader = _Reader()
    reader.feed(html_events(html))
    return [table for rows in reader.tables if (table := rows_to_table(rows)).cells]


@dataclass
class _OpenCell:
    row_span: int
    col_span: int
    header: bool
    text: CellText = field(default_factory=CellText)
    nested_depth: int = 0


class _Reader:
    """Opens whatever a tag needs and closes whatever it ends, so that no tag is required."""

    def __init__(self) -> None:
        self.tables: list[list[list[Cell]]] = []
        self._rows: list[list[Cell]] | None = None
        self._row_is_open = False
        self._in_head = False
        self._cell: _OpenCell | None = None

    def feed(self, events: Iterable[Event]) -> None:
        for event in events:
            tag = "" if event.kind == "text" else event.value
            if self._cell and (tag == "table" or self._cell.nested_depth):
                self._nested(self._cell, tag, event)
            elif tag in ("table", "tr", *SECTION_TAGS, *CELL_TAGS):
                self._structure(tag, event)
            elif self._cell:
                self._cell.text.add(event)
        self._close_cell()

    def _nested(self, cell: _OpenCell, tag: str, event: Event) -> None:
        cell.text.add(event)
        if tag == "table":
            cell.nested_depth += 1 if event.kind == "start" else -1
        if cell.nested_depth < 0:
            self._structure(tag, event)

    def _structure(self, tag: str, event: Event) -> None:
        self._close_cell()
        starts = event.kind == "start"
        if tag not in CELL_TAGS:
            self._row_is_open = False
        if tag == "table":
            self._rows, self._in_head = None, False
        elif tag in SECTION_TAGS:
            self._in_head = starts and tag == "thead"
        elif starts:
            self._open_row()
            if tag in CELL_TAGS:
                attributes = event.attributes or {}
                self._cell = _OpenCell(
                    # In HTML a row span of 0 reaches the last row.
                    row_span=_span(attributes.get("rowspan")) or MAX_SLOTS,
                    col_span=_span(attributes.get("colspan")) or 1,
                    header=tag == "th" or self._in_head,
                )

    def _open_row(self) -> None:
        if self._rows is None:
            self._rows = []
            self.tables.append(self._rows)
        if not self._row_is_open:
            self._rows.append([])
            self._row_is_open = True
            check_size(len(self._rows), 1)

    def _close_cell(self) -> None:
        if (cell := self._cell) and self._rows:
            self._rows[-1].append(cell.text.cell(cell.row_span, cell.col_span, cell.header))
        self._cell = None


def _span(value: str | None) -> int:
    """Reads `2`, `2.0`, `2px`, and the `\\"2\\"` of HTML that was left inside a JSON string."""
    digits = re.match(r"[^0-9-]*([0-9]{1,9})", value or "")
    return int(digits[1]) if digits else 1
