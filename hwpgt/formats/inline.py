"""The inside of a cell as HTML, which Markdown and OTSL use too."""

import re
from collections.abc import Callable
from html import escape
from itertools import groupby
from typing import Literal, NamedTuple

from lxml import etree

from hwpgt.metrics.footnotes import text_runs
from hwpgt.table import Cell

BREAKING_TAGS = frozenset(
    {"br", "p", "div", "li", "ul", "ol", "hr", "pre", "table", "tr", "td", "th"}
    | {f"h{level}" for level in range(1, 7)}
)
HIDDEN_TAGS = frozenset({"script", "style", "template", "title"})

_BLANKS = re.compile(r"([ \t\r\n\f]+)")


class Event(NamedTuple):
    kind: Literal["start", "end", "text"]
    value: str
    """A tag's name, or the text."""
    attributes: dict[str, str] | None = None


class _EventList:
    """An lxml target. Events, unlike a tree, survive any depth of unclosed tags."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._hidden_depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._hidden_depth += tag in HIDDEN_TAGS
        self._events.append(Event("start", tag, attributes))

    def end(self, tag: str) -> None:
        self._hidden_depth -= tag in HIDDEN_TAGS
        self._events.append(Event("end", tag))

    def data(self, text: str) -> None:
        if not self._hidden_depth:
            self._events.append(Event("text", text))

    def close(self) -> list[Event]:
        return self._events


def html_events(html: str) -> list[Event]:
    target = _EventList()
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    etree.fromstring(b"<body>" + html.encode(errors="replace"), parser)
    return target.close()


class CellText:
    """Gathers a cell's text from events. A run of blanks becomes one space or one line break."""

    def __init__(self) -> None:
        self._parts: list[tuple[str, bool]] = []
        self._gap = ""
        self._raised_depth = 0

    def add(self, event: Event) -> None:
        if event.kind == "text":
            for part in filter(None, _BLANKS.split(event.value)):
                self._add_part(part)
        elif event.value in BREAKING_TAGS:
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


def read_cell(html: str, header: bool = False) -> Cell:
    text = CellText()
    for event in html_events(html) if "<" in html or "&" in html else [Event("text", html)]:
        text.add(event)
    return text.cell(header=header)


def escape_text(text: str) -> str:
    return escape(text, quote=False)


def cell_html(cell: Cell, escaped: Callable[[str], str] = escape_text) -> str:
    """The cell's text, escaped, with `<sup>` and `<br>`."""
    html = "".join(
        f"<sup>{escaped(text)}</sup>" if raised else escaped(text)
        for text, raised in text_runs(cell.text, cell.superscripts)
    )
    return re.sub(r"\r\n|[\r\n]", "<br>", html)
