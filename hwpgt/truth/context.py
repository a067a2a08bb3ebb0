"""What goes with a table but lies outside its grid: its caption, its unit and its nesting."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from hwpgt.hwp.document import Aside, Document, Drawing, Item, NativeTable, Paragraph, TextRun
from hwpgt.hwp.text import paragraphs_text, printed_runs
from hwpgt.korean.note_marks import with_raised_characters
from hwpgt.korean.units import corner_unit, is_named_unit_line, unit_line
from hwpgt.pdf.colors import PAPER, Rgb
from hwpgt.truth.letters import fill_rgb, is_hidden

# Further up than this many empty paragraphs, a unit line is about something else.
MAX_EMPTY_PARAGRAPHS = 2
MAX_TITLE_ROWS = 3


@dataclass(frozen=True, slots=True)
class TableContext:
    caption: str
    unit: str
    """This is the unit line as printed, such as `(단위: 백만원)`, or empty if there is none."""
    parent: NativeTable | None
    """The parent is the nearest table that has this one in a cell."""
    has_nested: bool


def table_contexts(document: Document) -> dict[NativeTable, TableContext]:
    found = [
        place for section in document.sections for place in _tables_in(section.paragraphs, None)
    ]
    parents = {parent for _, parent, _ in found}
    contexts = {}
    for table, parent, before in found:
        caption = _visible_text(table.caption.paragraphs) if table.caption else ""
        unit = next(filter(None, map(unit_line, (caption, *_title_texts(table), before))), "")
        contexts[table] = TableContext(caption, unit, parent, table in parents)
    return contexts


def _title_texts(table: NativeTable) -> Iterator[str]:
    """Yield the texts above the headers, and a unit in their corner.

    In any other header a unit is its column's, not the table's.
    """
    background = fill_rgb(table.border_fill.fill)
    for _, row in groupby(
        takewhile(lambda c: c.row < MAX_TITLE_ROWS, table.cells), lambda c: c.row
    ):
        texts = [_visible_text(c.paragraphs, fill_rgb(c.border_fill.fill, background)) for c in row]
        written = list(filter(None, texts))
        if len(written) > 1:
            # A title may share its row with the unit.
            yield from filter(is_named_unit_line, written if len(written) == 2 else ())
            yield corner_unit(texts[0])
            return
        yield from written


def _tables_in(
    paragraphs: Iterable[Paragraph], parent: NativeTable | None
) -> Iterator[tuple[NativeTable, NativeTable | None, str]]:
    """Yield each table at any depth, with its parent and the text just before it."""
    before, empty = "", 0
    for paragraph in paragraphs:
        has_table = False
        for index, item in enumerate(paragraph.items):
            if isinstance(item, NativeTable):
                # A floating table is printed below its whole paragraph, or beside it.
                lead = paragraph.items[:index] if item.placement.inline else paragraph.items
                yield item, parent, "" if has_table else _visible_text([Paragraph(lead)]) or before
                has_table = True
            if not isinstance(item, TextRun):
                yield from _tables_inside(item, parent)
        text = "" if has_table else _visible_text([paragraph])
        empty = 0 if text else empty + 1
        if text or has_table or _has_drawing(paragraph) or empty > MAX_EMPTY_PARAGRAPHS:
            before = text


def _tables_inside(
    item: Item, parent: NativeTable | None
) -> Iterator[tuple[NativeTable, NativeTable | None, str]]:
    if isinstance(item, NativeTable | Drawing) and item.caption:
        yield from _tables_in(item.caption.paragraphs, parent)
    if isinstance(item, NativeTable):
        for cell in item.cells:
            yield from _tables_in(cell.paragraphs, item)
    elif isinstance(item, Drawing):
        for shape in item.shapes:
            yield from _tables_in(shape.paragraphs, parent)
    elif isinstance(item, Aside):
        # It is printed elsewhere, even if a cell anchors it.
        yield from _tables_in(item.paragraphs, None)


def _has_drawing(paragraph: Paragraph) -> bool:
    return any(isinstance(item, Drawing) for item in paragraph.items)


def _visible_text(paragraphs: Sequence[Paragraph], background: Rgb = PAPER) -> str:
    runs = printed_runs(paragraphs)
    shown = tuple(run for run in runs if run.text.isspace() or not is_hidden(run.style, background))
    text, superscripts, _ = paragraphs_text([Paragraph(shown)])
    return with_raised_characters(text, superscripts)
