"""The styles of a document, numbered. Both formats keep them apart from the text."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from hwpgt.hwp.document import Document, NativeTable, Paragraph, Run
from hwpgt.hwp.styles import BorderFill, CharStyle, Margins, ParagraphStyle, Script, TabStop

T = TypeVar("T", bound=Hashable)

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f]")
PREVIEW_CHARACTERS = 1000


class Numbering(Generic[T]):
    """Gives each distinct value the next number when it is first asked for."""

    def __init__(self, first: int = 0) -> None:
        self._first = first
        self._numbers: dict[T, int] = {}

    def number(self, value: T) -> int:
        return self._numbers.setdefault(value, self._first + len(self._numbers))

    def __iter__(self) -> Iterator[T]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


class Catalogue:
    """Filled while the sections are written, and then written itself."""

    def __init__(self) -> None:
        self.fonts = [Numbering[str]() for _ in Script]
        self.char_styles = Numbering[CharStyle]()
        self.paragraph_styles = Numbering[ParagraphStyle]()
        self.tab_sets = Numbering[tuple[TabStop, ...]]()
        self.border_fills = Numbering[BorderFill](first=1)
        self.n_tables = 0
        self.no_border = self.border_fills.number(BorderFill())
        # The one named style, 바탕글, refers to the first of each.
        self.char_styles.number(CharStyle())
        self.paragraph_styles.number(ParagraphStyle())

    def next_table(self) -> int:
        self.n_tables += 1
        return self.n_tables

    def complete(self) -> None:
        """Number what the styles themselves refer to, since the counts are written first."""
        for char_style in self.char_styles:
            self.font_numbers(char_style)
        for style in self.paragraph_styles:
            self.tab_sets.number(style.tabs)
            self.border_fills.number(style.border_fill)
        if any(used.fill and used.fill.image for used in self.border_fills):
            raise ValueError("cannot write a picture fill")

    def font_numbers(self, style: CharStyle) -> list[int]:
        pairs = zip(self.fonts, style.scripts, strict=True)
        return [fonts.number(script.font) for fonts, script in pairs]


def writable_items(paragraph: Paragraph) -> Iterator[Run | NativeTable]:
    """Refuses what would be lost. Stored lines are a cache, which Hancom rebuilds."""
    if paragraph.marker or (paragraph.columns and paragraph.columns.widths):
        raise ValueError("cannot write automatic markers or unequal columns")
    for item in paragraph.items:
        if not isinstance(item, Run | NativeTable):
            raise ValueError(f"cannot write a {type(item).__name__}")
        if isinstance(item, Run) and _CONTROL_CHARACTER.search(item.text):
            raise ValueError(f"cannot write the control character in {item.text!r}")
        if isinstance(item, NativeTable) and any(cell.field_name for cell in item.cells):
            raise ValueError("cannot write a cell's field name")
        yield item


def usual_margins(table: NativeTable) -> Margins:
    """These are stored as the table's; only the cells that differ have their own."""
    return Counter(cell.margins for cell in table.cells).most_common(1)[0][0]


def preview_text(document: Document) -> str:
    """The start of the body text, which file managers show."""
    lines = (
        "".join(item.text for item in paragraph.items if isinstance(item, Run))
        for section in document.sections
        for paragraph in section.paragraphs
    )
    return "\r\n".join(lines)[:PREVIEW_CHARACTERS]
