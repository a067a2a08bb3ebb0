"""Tables as HTML. Markdown and OTSL write and read the inside of a cell in the same way."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from html import escape
from itertools import groupby, takewhile
from typing import Literal, NamedTuple

from lxml import etree

from hwpgt.formats.tiling import MAX_SLOTS, check_size, rows_to_table
from hwpgt.korean import wording
from hwpgt.korean.note_marks import text_runs
from hwpgt.korean.values import value_of
from hwpgt.postprocess.doubts import in_words
from hwpgt.table import ASIDE_ROLES, Cell, Table

_CELL_TAGS = ("td", "th")
_SECTION_TAGS = ("thead", "tbody", "tfoot")
_BREAKING_TAGS = frozenset(
    {"br", "p", "div", "li", "ul", "ol", "hr", "pre", "table", "tr", "td", "th"}
    | {f"h{level}" for level in range(1, 7)}
)
_HIDDEN_TAGS = frozenset({"script", "style", "template", "title"})

# In `A<B</td>`, what looks like a tag runs into the next one.
_UNENDED_TAG = re.compile(r"""<(?=[a-zA-Z][^<>="']*<)""")
_INLINE_TAGS = "BR|a|b|i|u|s|em|strong|del|sup|sub|span|font|code|mark|small|img|input"
_CELL_MARKUP = "|".join([*sorted(_BREAKING_TAGS), *_SECTION_TAGS, _INLINE_TAGS])
_STRAY_BRACKET = re.compile(
    rf"<(?!(?:{_CELL_MARKUP})(?:\s+[\w-]+=[^<>]*)?\s*/?>|/[a-zA-Z]\w*>|!--)"
)
_LINE_END = re.compile(r"\r\n|[\r\n]")
_BLANKS = re.compile(r"([ \t\r\n\f]+)")


# Writing


def to_html(table: Table, n_header: int | None = None) -> str:
    """Header rows go in `thead` as `td`, since PubTabNet's TEDS ignores the text of `th`.

    They are those whose cells are marked as headers, unless `n_header` counts them.
    """
    lines = [f"<tr>{''.join(map(_td, row))}</tr>" for row in table.cells_by_row()]
    if not (n_header := header_row_count(table) if n_header is None else n_header):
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


def heading_depth(table: Table) -> int:
    """Count the rows down to the end of the column headers, by the cells' roles, flags or texts."""
    top = list(takewhile(lambda c: c.role not in ("value", "key") or not c.text, table.cells))
    if any(cell.role not in (None, *ASIDE_ROLES) for cell in table.cells):
        return max((cell.rows.stop for cell in top if cell.role == "column_header"), default=0)
    if 0 < (n_flagged := header_row_count(table)) < table.n_rows:
        return n_flagged
    first = [cell for cell in table.cells if not cell.row]
    has_data = any(value_of(c).is_numeric and not wording.is_period(c.text) for c in first)
    depth = max((cell.row_span for cell in first), default=0)
    return 0 if has_data or depth == table.n_rows else depth


def to_display_html(table: Table) -> str:
    """Write it for a notebook, with its doubtful cells marked and their reasons as tool tips."""

    def td(cell: Cell) -> str:
        mark = f' style="background:#FFE699;color:#000" title="{escape(in_words(cell.doubts))}"'
        return _td(cell, mark if cell.doubtful else "")

    rows = "".join(f"<tr>{''.join(map(td, row))}</tr>" for row in table.cells_by_row())
    # Without these classes, Jupyter typesets the text between two dollar signs.
    return f'<table border="1" class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def _td(cell: Cell, marks: str = "") -> str:
    attributes = f' rowspan="{cell.row_span}"' if cell.row_span > 1 else ""
    attributes += f' colspan="{cell.col_span}"' if cell.col_span > 1 else ""
    return f"<td{attributes}{marks}>{cell_html(cell)}</td>"


def escape_text(text: str) -> str:
    return escape(text, quote=False)


def cell_html(cell: Cell, escaped: Callable[[str], str] = escape_text) -> str:
    """The cell's text, escaped, with `<sup>` and `<br>`."""
    if cell.superscripts:
        html = "".join(
            f"<sup>{escaped(text)}</sup>" if raised else escaped(text)
            for text, raised in text_runs(cell.text, cell.superscripts)
        )
    else:
        html = escaped(cell.text)
    return _LINE_END.sub("<br>", html)


# Reading a cell's text


class _Event(NamedTuple):
    kind: Literal["start", "end", "text"]
    value: str
    """This is the tag's name, or the text."""
    attributes: dict[str, str] | None = None


class _EventList:
    """An lxml target. Events, unlike a tree, survive any depth of unclosed tags."""

    def __init__(self) -> None:
        self._events: list[_Event] = []
        self._hidden_depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._hidden_depth += tag in _HIDDEN_TAGS
        self._events.append(_Event("start", tag, attributes))

    def end(self, tag: str) -> None:
        self._hidden_depth -= tag in _HIDDEN_TAGS
        self._events.append(_Event("end", tag))

    def data(self, text: str) -> None:
        if not self._hidden_depth:
            self._events.append(_Event("text", text))

    def close(self) -> list[_Event]:
        return self._events


def _html_events(html: str) -> list[_Event]:
    target = _EventList()
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    etree.fromstring(b"<body>" + html.encode(errors="replace"), parser)
    return target.close()


class _CellText:
    """Gathers a cell's text from events. A run of blanks becomes one space or one line break."""

    def __init__(self) -> None:
        self._parts: list[tuple[str, bool]] = []
        self._gap = ""
        self._raised_depth = 0

    def add(self, event: _Event) -> None:
        if event.kind == "text":
            for part in filter(None, _BLANKS.split(event.value)):
                self._add_part(part)
        elif event.value in _BREAKING_TAGS:
            self._gap = "\n"
        elif event.value == "sup":
            self._raised_depth = max(self._raised_depth + (1 if event.kind == "start" else -1), 0)

    def _add_part(self, part: str) -> None:
        if _BLANKS.match(part):
            self._gap = "\n" if "\n" in part + self._gap else " "
            return
        raised = self._raised_depth > 0
        if self._gap and self._parts:
            self._parts.append((self._gap, raised and self._parts[-1][1]))
        self._gap = ""
        self._parts.append((part, raised))

    def cell(self, row_span: int = 1, col_span: int = 1, header: bool = False) -> Cell:
        text = ""
        superscripts = []
        for raised, parts in groupby(self._parts, key=lambda part: part[1]):
            start = len(text)
            text += "".join(part for part, _ in parts)
            if raised:
                superscripts.append((start, len(text)))
        return Cell(0, 0, row_span, col_span, text, tuple(superscripts), header)


def escape_stray_brackets(text: str) -> str:
    """Escape each `<` that opens no known tag, in a format whose writers escape nothing."""
    return _STRAY_BRACKET.sub("&lt;", text)


def read_cell(html: str, header: bool = False) -> Cell:
    text = _CellText()
    for event in _html_events(html) if "<" in html or "&" in html else [_Event("text", html)]:
        text.add(event)
    return text.cell(header=header)


# Reading tables


def read_html(html: str, keeps_nested: bool = False) -> list[Table]:
    """Every table that has a cell. Unless it is kept, a nested one is text in its parent's cell."""
    reader = _Reader(keeps_nested)
    reader.feed(_html_events(_UNENDED_TAG.sub("&lt;", html)))
    return [table for rows in reader.tables if (table := rows_to_table(rows)).cells]


@dataclass
class _OpenCell:
    row_span: int
    col_span: int
    header: bool
    text: _CellText = field(default_factory=_CellText)
    nested_depth: int = 0


class _Reader:
    """Opens whatever a tag needs and closes whatever it ends, so that no tag is required."""

    def __init__(self, keeps_nested: bool) -> None:
        self._keeps_nested = keeps_nested
        self._parents: list[tuple[list[list[Cell]] | None, bool, _OpenCell]] = []
        self.tables: list[list[list[Cell]]] = []
        self._rows: list[list[Cell]] | None = None
        self._row_is_open = False
        self._in_head = False
        self._cell: _OpenCell | None = None

    def feed(self, events: Iterable[_Event]) -> None:
        for event in events:
            tag = "" if event.kind == "text" else event.value
            if self._keeps_nested and tag == "table" and event.kind == "start" and self._cell:
                self._parents.append((self._rows, self._in_head, self._cell))
                self._rows, self._row_is_open, self._in_head, self._cell = None, False, False, None
            elif self._parents and tag == "table" and event.kind == "end":
                self._close_cell()
                self._rows, self._in_head, self._cell = self._parents.pop()
                self._row_is_open = True
                self._cell.text.add(event)
            elif self._cell and (tag == "table" or self._cell.nested_depth):
                self._nested(self._cell, tag, event)
            elif tag in ("table", "tr", *_SECTION_TAGS, *_CELL_TAGS):
                self._structure(tag, event)
            elif self._cell:
                self._cell.text.add(event)
        self._close_cell()

    def _nested(self, cell: _OpenCell, tag: str, event: _Event) -> None:
        cell.text.add(event)
        if tag == "table":
            cell.nested_depth += 1 if event.kind == "start" else -1
        if cell.nested_depth < 0:
            self._structure(tag, event)

    def _structure(self, tag: str, event: _Event) -> None:
        self._close_cell()
        starts = event.kind == "start"
        if tag not in _CELL_TAGS:
            self._row_is_open = False
        if tag == "table":
            self._rows, self._in_head = None, False
        elif tag in _SECTION_TAGS:
            self._in_head = starts and tag == "thead"
        elif starts:
            self._open_row()
            if tag in _CELL_TAGS:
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
