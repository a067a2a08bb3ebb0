"""A Document is a file's content, the same whichever format held it.

Sections hold paragraphs, and paragraphs hold items: runs of text, tables, drawings, equations and
notes. Most items hold paragraphs in turn. `all_tables` finds the tables at any depth.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from hwpgt.hwp.styles import (
    Border,
    BorderFill,
    CharStyle,
    Fill,
    Image,
    Margins,
    PageSetup,
    ParagraphStyle,
    VerticalAlignment,
)
from hwpgt.table import Box


@dataclass(frozen=True, slots=True)
class TextRun:
    """A run is printed text in one style. It may hold tabs, and `\\n` for a line break."""

    text: str
    style: CharStyle = CharStyle()
    stand_in: bool = False
    """The text only stands for what is printed, as a page number does, so its cell is flagged."""


@dataclass(frozen=True, slots=True)
class StoredLine:
    """Records a line as Hancom last laid it out. A paragraph's may be absent or stale."""

    start: int
    """This is an offset in the paragraph, in which each character or object counts 1."""
    top_pt: float
    """It is measured from the top of the column, or of the cell's content."""
    height_pt: float
    baseline_pt: float
    spacing_pt: float
    left_pt: float
    width_pt: float


@dataclass(frozen=True, slots=True)
class Columns:
    count: int = 1
    gap_pt: float = 0.0
    widths: tuple[float, ...] = ()
    """The widths are relative, and empty if the columns are equal."""


@dataclass(frozen=True, slots=True)
class Paragraph:
    items: tuple[Item, ...] = ()
    style: ParagraphStyle = ParagraphStyle()
    lines: tuple[StoredLine, ...] = ()
    marker: TextRun | None = None
    """This bullet or automatic number is printed before the text."""
    end_style: CharStyle = CharStyle()
    """The style of the paragraph's end sets the height of an empty paragraph."""
    break_before: Literal["page", "column"] | None = None
    columns: Columns | None = None
    """A new column layout starts here."""


@dataclass(frozen=True, slots=True)
class Placement:
    """Gives an object's size, and where it goes."""

    width_pt: float = 0.0
    height_pt: float = 0.0
    inline: bool = True
    """글자처럼 취급: it sits in its line like a character; the fields after margins are unused."""
    margins: Margins = Margins()
    wrap: Literal["around", "top_and_bottom", "behind", "in_front"] = "top_and_bottom"
    x_from: Literal["paper", "page", "column", "paragraph"] = "paragraph"
    x_align: Literal["left", "center", "right"] = "left"
    x_pt: float = 0.0
    y_from: Literal["paper", "page", "paragraph"] = "paragraph"
    y_align: VerticalAlignment = "top"
    y_pt: float = 0.0


@dataclass(frozen=True, slots=True)
class Caption:
    paragraphs: tuple[Paragraph, ...]
    side: Literal["left", "right", "top", "bottom"] = "top"
    gap_pt: float = 0.0


@dataclass(frozen=True, slots=True)
class NativeCell:
    row: int
    col: int
    row_span: int
    col_span: int
    width_pt: float
    height_pt: float
    """The height is a minimum: content makes the cell taller."""
    paragraphs: tuple[Paragraph, ...] = ()
    margins: Margins = Margins()
    """These are the cell's own margins or the table's, whichever apply."""
    border_fill: BorderFill = BorderFill()
    """The table's zones are already applied."""
    align: VerticalAlignment = "center"
    vertical_text: bool = False
    header: bool = False
    field_name: str = ""
    one_line: bool = False
    """한 줄로 입력: spacing shrinks so that no paragraph wraps."""


@dataclass(frozen=True, slots=True, eq=False)
class NativeTable:
    """Holds a table as stored. It is compared by identity, since a document may repeat one."""

    n_rows: int
    n_cols: int
    cells: tuple[NativeCell, ...]
    """They tile the grid, in reading order."""
    placement: Placement = Placement()
    caption: Caption | None = None
    page_break: Literal["never", "between_rows", "inside_cells"] = "inside_cells"
    repeat_header: bool = False
    cell_spacing_pt: float = 0.0
    border_fill: BorderFill = BorderFill()


@dataclass(frozen=True, slots=True)
class Shape:
    """A shape is a picture, a text box or a geometric figure."""

    kind: Literal["picture", "rectangle", "ellipse", "line", "other"]
    box_pt: Box
    """It is measured from the top left of its Drawing."""
    outline: Border | None = None
    fill: Fill | None = None
    image: Image | None = None
    image_crop: Box | None = None
    """Only this part is shown, in shares of the image's width and height."""
    paragraphs: tuple[Paragraph, ...] = ()
    margins: Margins = Margins()
    align: VerticalAlignment = "top"
    points_pt: tuple[tuple[float, float], ...] = ()
    """These are a line's ends or a polygon's corners, from the top left of its Drawing."""


@dataclass(frozen=True, slots=True)
class Drawing:
    """Holds one shape or a flattened group. Charts and embedded objects are of kind `other`."""

    placement: Placement
    shapes: tuple[Shape, ...]
    caption: Caption | None = None


@dataclass(frozen=True, slots=True)
class Equation:
    placement: Placement
    script: str


@dataclass(frozen=True, slots=True)
class Aside:
    """Holds paragraphs that print away from their anchor. A note's mark is a run beside it."""

    kind: Literal["header", "footer", "footnote", "endnote", "master_page"]
    paragraphs: tuple[Paragraph, ...]
    pages: Literal["all", "even", "odd", "one"] = "all"
    """`one` is a master page for a single page, such as the last."""


Item = TextRun | NativeTable | Drawing | Equation | Aside


@dataclass(frozen=True, slots=True)
class Section:
    paragraphs: tuple[Paragraph, ...]
    page: PageSetup = PageSetup()


@dataclass(frozen=True, slots=True)
class Document:
    sections: tuple[Section, ...]


# Walking a document


def paragraphs_of(item: Item) -> Iterator[Paragraph]:
    """Yields the paragraphs directly inside an item."""
    if isinstance(item, NativeTable | Drawing) and item.caption:
        yield from item.caption.paragraphs
    if isinstance(item, NativeTable):
        for cell in item.cells:
            yield from cell.paragraphs
    elif isinstance(item, Drawing):
        for shape in item.shapes:
            yield from shape.paragraphs
    elif isinstance(item, Aside):
        yield from item.paragraphs


def items_in(paragraphs: Iterable[Paragraph]) -> Iterator[Item]:
    """Yields every item at any depth, each before its contents."""
    for paragraph in paragraphs:
        for item in paragraph.items:
            yield item
            yield from items_in(paragraphs_of(item))


def all_items(document: Document) -> Iterator[Item]:
    for section in document.sections:
        yield from items_in(section.paragraphs)


def all_tables(document: Document) -> list[NativeTable]:
    """A table's place in this list is its `table_index`."""
    return [item for item in all_items(document) if isinstance(item, NativeTable)]
