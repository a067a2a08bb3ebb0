"""Lays a Document out on pages.

Each section's paragraphs flow through its columns. Headers, footers and footnotes take their room
from the page, endnotes follow the section, and a page with nothing on it is dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hwpgt.errors import DocumentError
from hwpgt.hwp.document import Aside, Columns, Document, Paragraph, Section, items_in
from hwpgt.hwp.styles import Border, BorderFill, PageSetup
from hwpgt.render.flow import Column, Flow, Surface
from hwpgt.render.paragraphs import MIN_LINE_WIDTH_PT
from hwpgt.render.primitives import Canvas, Entry, LaidOutPage, Panel, Stack
from hwpgt.render.typesetter import Typesetter
from hwpgt.table import Box

_EDGE_PT = 6.0
"""This much of the paper's edge stays clear, so that a table there gets its crop's margin."""
_MAX_GROWTH = 3.0
_MAX_PAGES = 5000
_NOTE_GAP_PT = 3.0
_NOTE_RULE = Panel(140.0, 0.0, BorderFill(top=Border()))
_MIN_BODY_PT = 72.0


@dataclass(slots=True)
class _OpenPage:
    setup: PageSetup
    surface: Surface
    footer: Stack | None
    notes: list[Stack] = field(default_factory=list)


def lay_out(document: Document, font_seed: int | None = None) -> Iterator[LaidOutPage]:
    pager = _Pager(Typesetter(font_seed))
    for section in document.sections:
        for page in map(_finished, pager.pages_of(section)):
            if page.canvas != Canvas():
                yield page


class _Pager:
    def __init__(self, typesetter: Typesetter) -> None:
        self._typesetter = typesetter
        self._running: dict[tuple[str, bool], Aside] = {}
        self._open: list[_OpenPage] = []
        self._count = 0

    def pages_of(self, section: Section) -> Iterator[_OpenPage]:
        flow = None
        layout = Columns()
        endnotes: list[Paragraph] = []
        for paragraph in section.paragraphs:
            asides = [item for item in items_in([paragraph]) if isinstance(item, Aside)]
            self._note_running_text(asides)
            changed = paragraph.columns is not None and paragraph.columns != layout
            layout = paragraph.columns or layout
            if flow is None:
                flow = Flow(self._columns(section.page, layout))
            else:
                self._break_before(paragraph, flow, layout, changed)
            flow.add(self._typesetter.block(paragraph, flow.column.width))
            for aside in asides:
                if aside.kind == "footnote":
                    self._add_footnote(aside, flow)
                elif aside.kind == "endnote":
                    endnotes += aside.paragraphs
            while len(self._open) > 1:
                yield self._open.pop(0)
        for paragraph in endnotes:
            assert flow is not None
            flow.add(self._typesetter.block(paragraph, flow.column.width))
        yield from self._open
        self._open = []

    def _note_running_text(self, asides: list[Aside]) -> None:
        for aside in asides:
            for odd in (True, False):
                if aside.kind in ("header", "footer") and aside.pages != ("even" if odd else "odd"):
                    self._running[aside.kind, odd] = aside

    def _break_before(
        self, paragraph: Paragraph, flow: Flow, layout: Columns, changed: bool
    ) -> None:
        setup = self._open[-1].setup
        if paragraph.break_before == "page" or paragraph.style.page_break_before:
            flow.continue_in(self._columns(setup, layout))
        elif changed:
            top = max([flow.cursor, *(box.y1 for box in flow.surface.taken)])
            flow.continue_in(self._columns(setup, layout, resume_at=top))
        elif paragraph.break_before == "column":
            flow.next_column()

    def _add_footnote(self, note: Aside, flow: Flow) -> None:
        page, body = self._open[-1], flow.surface.body
        text = self._typesetter.stack(note.paragraphs, body.width)
        top = body.y1 - text.height_pt - _NOTE_GAP_PT
        if top > max([flow.cursor, *(box.y1 for box in flow.surface.taken)]):
            page.notes.append(text)
            flow.surface.body = body._replace(y1=top)
            flow.column = flow.column._replace(y1=top)
        else:
            for paragraph in note.paragraphs:
                flow.add(self._typesetter.block(paragraph, flow.column.width))

    def _columns(
        self, setup: PageSetup, layout: Columns, resume_at: float | None = None
    ) -> Iterator[Column]:
        count = max(layout.count, 1)
        shares = layout.widths if len(layout.widths) == count and min(layout.widths) > 0 else ()
        shares = shares or (1.0,) * count
        while True:
            surface = (self._new_page(setup) if resume_at is None else self._open[-1]).surface
            x = surface.body.x0
            text_width = surface.body.width - layout.gap_pt * (count - 1)
            for share in shares:
                width = max(text_width * share / sum(shares), MIN_LINE_WIDTH_PT)
                top = surface.body.y0 if resume_at is None else resume_at
                yield Column(surface, Box(x, top, x + width, surface.body.y1))
                x += width + layout.gap_pt
            resume_at = None

    def _new_page(self, setup: PageSetup) -> _OpenPage:
        self._count += 1
        if self._count > _MAX_PAGES:
            raise DocumentError(
                "too_large", f"it prints on more than {_MAX_PAGES:,} pages; split it"
            )
        margins = setup.margins
        left = max(margins.left, _EDGE_PT)
        right = max(setup.width_pt - margins.right, left + _MIN_BODY_PT)
        header, footer = (
            self._typesetter.stack(aside.paragraphs, right - left) if aside else None
            for aside in (
                self._running.get((kind, self._count % 2 == 1)) for kind in ("header", "footer")
            )
        )
        top = max(margins.top + max(setup.header_pt, header.height_pt if header else 0), _EDGE_PT)
        bottom = setup.height_pt - max(margins.bottom + setup.footer_pt, _EDGE_PT)
        body = Box(left, top, right, max(bottom, top + _MIN_BODY_PT))
        paper = Box(0.0, 0.0, setup.width_pt, setup.height_pt)
        page = _OpenPage(setup, Surface(paper, body), footer)
        if header:
            page.surface.entries.append(Entry(left, margins.top, header))
        self._open.append(page)
        return page


def _finished(page: _OpenPage) -> LaidOutPage:
    surface, setup = page.surface, page.setup
    entries = list(surface.entries)
    left, y = surface.body.x0, surface.body.y1
    if page.notes:
        entries.append(Entry(left, y + _NOTE_GAP_PT / 2, _NOTE_RULE))
    for note in page.notes:
        entries.append(Entry(left, y + _NOTE_GAP_PT, note))
        y += _NOTE_GAP_PT + note.height_pt
    if page.footer:
        lowest = max([y, *(box.y1 for box in surface.taken)])
        top = setup.height_pt - setup.margins.bottom - page.footer.height_pt
        entries.append(Entry(left, max(top, lowest), page.footer))
    canvas = Canvas()
    Stack.of(entries, setup.width_pt).draw(canvas, 0.0, 0.0)
    # Hancom clips a table at the paper's edge; a larger page keeps its label true.
    boxes = [cell.box_pt.grown(_EDGE_PT) for table in canvas.tables for cell in table.cells]
    extent = Box.around([surface.paper, *boxes])
    limit = surface.paper.scaled(_MAX_GROWTH)
    return LaidOutPage(min(extent.x1, limit.x1), min(extent.y1, limit.y1), canvas)
