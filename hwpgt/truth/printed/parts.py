"""What the search looks for, and what it finds.

A `Target` is a table of the document. An `Opening` says where in that table a page starts, and so
which cells are due there. A `Part` is those cells as found on one sheet, and gives the openings
with which the table could go on.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hwpgt.hwp.document import (
    Aside,
    Document,
    Drawing,
    NativeCell,
    NativeTable,
    Paragraph,
    paragraphs_of,
)
from hwpgt.hwp.grid import column_edges_pt
from hwpgt.hwp.text import cell_text
from hwpgt.korean.folding import letters_of, unsigned
from hwpgt.table import Box
from hwpgt.truth.printed.pages import count_shared, is_same_place, piece_length

# Targets:
_ON_EVERY_PAGE = ("header", "footer", "master_page")

# Parts:
# What a cell in the expected place counts for, beside the letters that agree.
LETTERS_PER_CELL = 0.5
# A page number or a check box prints up to this many letters other than those that stand for it.
STAND_IN_LETTERS = 4
MAX_REPEATED_ROWS = 3


# --- Targets


@dataclass(frozen=True, eq=False)
class Target:
    """What is known of a table before it is looked for."""

    index: int
    table: NativeTable
    section: int
    parent: "Target | None"
    recurring: bool
    """It is in a header, footer or master page."""
    letters: tuple[str, ...]
    """These are the folded letters of each cell."""
    loose: tuple[bool, ...]
    """This says of each cell whether it may print letters that its text does not have."""

    @cached_property
    def column_edges_pt(self) -> list[float]:
        return column_edges_pt(self.table)

    @cached_property
    def header_rows(self) -> int:
        """This many leading rows are printed again on each further page."""
        rows = 0
        for cell in self.table.cells if self.table.repeat_header else ():
            if cell.row > rows:
                break
            if cell.header:
                rows = max(rows, cell.row + cell.row_span)
        return rows

    @cached_property
    def widest_border_pt(self) -> float:
        """This is the width of its thickest horizontal border."""
        looks = (cell.border_fill for cell in self.table.cells)
        borders = (border for look in looks for border in (look.top, look.bottom) if border)
        return max((border.width_pt for border in borders), default=0.0)

    @cached_property
    def signature(self) -> int:
        """The signature is equal for tables that their print cannot tell apart."""
        shape = tuple((cell.row, cell.col, round(cell.width_pt)) for cell in self.table.cells)
        return hash((shape, self.letters))


def targets_of(document: Document) -> list[Target]:
    """Return a target for each table, in the order of `all_tables`."""
    targets: list[Target] = []

    def visit(
        paragraphs: Iterable[Paragraph], section: int, parent: Target | None, recurring: bool
    ) -> None:
        for item in (item for paragraph in paragraphs for item in paragraph.items):
            if isinstance(item, NativeTable):
                texts = [cell_text(cell) for cell in item.cells]
                letters = tuple(letters_of(text.text) for text in texts)
                loose = tuple(bool(text.flags) for text in texts)
                target = Target(len(targets), item, section, parent, recurring, letters, loose)
                targets.append(target)
                visit(item.caption.paragraphs if item.caption else (), section, parent, recurring)
                for cell in item.cells:
                    visit(cell.paragraphs, section, target, recurring)
            elif isinstance(item, Aside):
                visit(item.paragraphs, section, None, recurring or item.kind in _ON_EVERY_PAGE)
            else:
                visit(paragraphs_of(item), section, parent, recurring)

    for number, section in enumerate(document.sections):
        visit(section.paragraphs, number, None, False)
    return targets


def ancestors(target: Target) -> Iterator[Target]:
    while target.parent:
        target = target.parent
        yield target


# --- Stored heights


def content_height_pt(cell: NativeCell) -> float:
    """Return the height of the cell's content without its margins, or 0 if no lines are stored."""
    earlier_pages_pt = height_pt = 0.0
    last_top_pt = -1.0
    for paragraph in cell.paragraphs:
        for line in paragraph.lines:
            # After a page break the lines count from the top again.
            if line.top_pt < last_top_pt:
                earlier_pages_pt, height_pt = earlier_pages_pt + height_pt, 0.0
            last_top_pt = line.top_pt
            height_pt = max(height_pt, line.top_pt + line.height_pt)
        for item in paragraph.items:
            if isinstance(item, NativeTable | Drawing) and _pushes_text(item):
                top_pt = paragraph.lines[0].top_pt if paragraph.lines else 0.0
                height_pt = max(height_pt, top_pt + item.placement.y_pt + item.placement.height_pt)
    return earlier_pages_pt + height_pt


def least_height_pt(cell: NativeCell) -> float:
    """Return how tall the cell must be in print, by what Hancom stored of its layout."""
    if cell.vertical_text:
        return cell.height_pt
    return max(cell.height_pt, content_height_pt(cell) + cell.margins.top + cell.margins.bottom)


def _pushes_text(item: NativeTable | Drawing) -> bool:
    return not item.placement.inline and item.placement.wrap in ("around", "top_and_bottom")


# --- Parts


class Slot(NamedTuple):
    """A cell that is due on a page. `top` and `bottom` count the page's row edges."""

    cell_index: int
    """This is an index into the table's cells."""
    top: int
    bottom: int
    offset: int = 0
    """Earlier pages hold this many of the cell's letters."""
    resumed: bool = False
    repeated: bool = False


@dataclass(frozen=True)
class Opening:
    """How a part starts: the header rows again, perhaps, then the table from `first_row`."""

    target: Target
    header_rows: int = 0
    first_row: int = 0
    resumed: Sequence[tuple[int, int]] = ()
    """This has the index and offset of each cell that the page break cut."""
    next_index: int = 0

    @property
    def is_first(self) -> bool:
        return self.next_index == 0

    def slots(self) -> Iterator[Slot]:
        cells = self.target.table.cells
        shift = self.header_rows - self.first_row
        for index, cell in enumerate(cells):
            if cell.row >= self.header_rows:
                break
            bottom = min(cell.row + cell.row_span, self.header_rows)
            yield Slot(index, cell.row, bottom, repeated=True)
        first = [
            Slot(index, self.header_rows, self._end_of(index) + shift, offset, resumed=True)
            for index, offset in self.resumed
        ]
        index = self.next_index
        while index < len(cells) and cells[index].row == self.first_row:
            first.append(Slot(index, self.header_rows, self._end_of(index) + shift))
            index += 1
        yield from sorted(first, key=lambda slot: cells[slot.cell_index].col)
        for later in range(index, len(cells)):
            yield Slot(later, cells[later].row + shift, self._end_of(later) + shift)

    def _end_of(self, index: int) -> int:
        cell = self.target.table.cells[index]
        return cell.row + cell.row_span


class PrintedCell(NamedTuple):
    """A cell as it was found on a sheet."""

    slot: Slot
    box_pt: Box
    printed: str
    """These are the letters found in the box."""


class Agreement(NamedTuple):
    """How many letters the document and the print share, and in how many they differ."""

    shared: float = 0.0
    differing: float = 0.0

    @property
    def share(self) -> float:
        return self.shared / (self.shared + self.differing / 2)


@dataclass(frozen=True, eq=False)
class Part:
    """The part of a table that is on one sheet."""

    target: Target
    page: int
    cells: tuple[PrintedCell, ...]
    next_index: int
    """This is the first cell that has not begun by the end of this part."""

    @classmethod
    def of(cls, opening: Opening, page: int, cells: Sequence[PrintedCell]) -> "Part":
        begun = (cell.slot.cell_index + 1 for cell in cells if not cell.slot.repeated)
        return cls(opening.target, page, tuple(cells), max(opening.next_index, *begun))

    @cached_property
    def box_pt(self) -> Box:
        return Box.around(cell.box_pt for cell in self.cells)

    def is_same_as(self, other: "Part") -> bool:
        return self.next_index == other.next_index and is_same_place(self.box_pt, other.box_pt)

    @cached_property
    def lowest(self) -> Mapping[int, int]:
        """This maps each cell along the bottom to how many of its letters are printed by now."""
        last_top = max(cell.slot.top for cell in self.cells)
        return {
            slot.cell_index: slot.offset
            + piece_length(self.target.letters[slot.cell_index][slot.offset :], printed)
            for slot, _, printed in self.cells
            if slot.bottom > last_top and not slot.repeated
        }

    @property
    def body(self) -> list[PrintedCell]:
        return [cell for cell in self.cells if not cell.slot.repeated]

    @property
    def is_blank(self) -> bool:
        """It shows no letters, unless those of a text box or a nested table."""
        loose = self.target.loose
        return not any(unsigned(s.printed) for s in self.body if not loose[s.slot.cell_index])

    @property
    def has_own_letters(self) -> bool:
        return self.agreement.shared > LETTERS_PER_CELL * len(self.cells)

    @property
    def is_last(self) -> bool:
        """No cell and no letter is still to come."""
        return self.next_index == len(self.target.letters) and not self.owed_letters()

    def owed_letters(self, further: "Part | None" = None) -> int:
        """Count the letters that the lowest cells have left, but for those `further` resumes."""
        resumed = {cell.slot.cell_index for cell in further.body} if further else set()
        return sum(
            len(unsigned(self.target.letters[index][end:]))
            for index, end in self.lowest.items()
            if index not in resumed
        )

    @cached_property
    def agreement(self) -> Agreement:
        """What the lowest cells lack does not count against it: that may be on the next page."""
        shared, differing = LETTERS_PER_CELL * len(self.cells), 0
        for slot, _, letters in self.cells:
            end = None if slot.repeated else self.lowest.get(slot.cell_index)
            typed = unsigned(self.target.letters[slot.cell_index][slot.offset : end])
            printed = unsigned(letters)
            both = count_shared(typed, printed)
            shared += both
            if self.target.loose[slot.cell_index]:
                differing += max(len(typed) - both - STAND_IN_LETTERS, 0)
            else:
                differing += len(typed) + len(printed) - 2 * both
        return Agreement(shared, differing)

    def openings(self) -> Iterator[Opening]:
        """Yield the ways in which the table could go on, the likelier first."""
        cells = self.target.table.cells
        next_index = self.next_index
        next_row = cells[next_index].row if next_index < len(cells) else self.target.table.n_rows
        for first_row in (next_row, next_row - 1):
            resumed = [
                (index, end)
                for index, end in self.lowest.items()
                if cells[index].row + cells[index].row_span > first_row
            ]
            if resumed or first_row < self.target.table.n_rows:
                # A row that is added below a header inherits its flag, so fewer may be repeated.
                flagged = self.target.header_rows
                for rows in dict.fromkeys((flagged, *range(min(flagged, MAX_REPEATED_ROWS + 1)))):
                    if rows <= first_row:
                        yield Opening(self.target, rows, first_row, resumed, next_index)
