"""A table's cells as the extraction rules see them, and the roles that the rules give them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hwpgt.entities import HEADER, KEY, OTHER, VALUE, LinkKind
from hwpgt.korean import wording
from hwpgt.korean.values import value_of
from hwpgt.pdf.colors import PAPER, look_alike
from hwpgt.table import ASIDE_ROLES, Box, Cell, Role, Table, Word
from hwpgt.truth.kind import Look

MIN_SHARED_EXTENT = 0.5
"""Cells are in line if they share this much of the smaller one. Less is a ragged edge."""

MIN_ROOM_BESIDE, MIN_ROOM_BELOW = 3.0, 0.3
# What these flags stand for is written, though it has no words.
_UNSPELT, _UNSPELT_TEXT = frozenset({"equation", "symbol"}), "x"
_CLASSES: dict[Role, str] = {
    "column_header": HEADER,
    "row_header": HEADER,
    "key": KEY,
    "value": VALUE,
}


@dataclass(frozen=True, eq=False, slots=True)
class StyledCell:
    """A cell with its look, and the grid lines that bound it."""

    cell: Cell
    look: Look
    box: Box
    text: str
    """The text has no whitespace, and is empty if the cell has no words."""
    is_number: bool
    words: tuple[Box, ...] = ()
    """These are the boxes of its words in reading order, where they are known."""

    @property
    def top(self) -> int:
        return self.cell.row

    @property
    def bottom(self) -> int:
        return self.cell.row + self.cell.row_span

    @property
    def left(self) -> int:
        return self.cell.col

    @property
    def right(self) -> int:
        return self.cell.col + self.cell.col_span

    @property
    def row_span(self) -> int:
        return self.cell.row_span

    @property
    def cols(self) -> range:
        return self.cell.cols

    @property
    def given_role(self) -> Role | None:
        """This is its role, if it came as a title, a unit or a note."""
        return self.cell.role if self.cell.role in ASIDE_ROLES else None

    @property
    def is_shaded(self) -> bool:
        return not look_alike(self.look.fill, PAPER)

    @property
    def is_quantity(self) -> bool:
        return self.is_number and not wording.is_period(self.text)

    @property
    def could_head(self) -> bool:
        """Its wording would do for a column header."""
        text = self.text
        unfit = self.is_quantity or wording.is_datum(text) or wording.has_bullet(text)
        return wording.is_short(text) and not unfit

    @property
    def is_printed_in_its_field(self) -> bool:
        """Official forms print a label in the corner of the very cell that is to be written in."""
        is_in_corner = self.has_room_beside and self.room[1] >= MIN_ROOM_BELOW
        return is_in_corner and wording.is_field_name(self.text)

    @property
    def has_room_beside(self) -> bool:
        return self.room[0] >= MIN_ROOM_BESIDE

    @property
    def room(self) -> tuple[float, float]:
        """How much more room there is after its text than before it, across and down.

        It is in heights of a word.
        """
        if not self.words or not (height := self.words[0].height):
            return 0, 0
        (x, y), (ink_x, ink_y) = self.box.centre, Box.around(self.words).centre
        return 2 * (x - ink_x) / height, 2 * (y - ink_y) / height

    def has_fill_of(self, other: StyledCell) -> bool:
        return look_alike(self.look.fill, other.look.fill)

    def shares_column(self, other: StyledCell) -> bool:
        shared = min(self.box.x1, other.box.x1) - max(self.box.x0, other.box.x0)
        return shared >= MIN_SHARED_EXTENT * min(self.box.width, other.box.width)

    def shares_row(self, other: StyledCell) -> bool:
        shared = min(self.box.y1, other.box.y1) - max(self.box.y0, other.box.y0)
        return shared >= MIN_SHARED_EXTENT * min(self.box.height, other.box.height)


Line = Sequence[StyledCell]
"""A line is the cells that one row passes through, from left to right."""


@dataclass(slots=True)
class Roles:
    """What the rules have decided."""

    of: dict[StyledCell, Role] = field(default_factory=dict)
    loose: set[StyledCell] = field(default_factory=set)
    """These values are running text that nothing names, such as a form's closing statement."""
    links: list[tuple[StyledCell, StyledCell, LinkKind]] = field(default_factory=list)

    @property
    def classes(self) -> dict[StyledCell, str]:
        """The entity class of each cell that has words."""
        return {
            cell: OTHER if cell in self.loose else _CLASSES.get(role, OTHER)
            for cell, role in self.of.items()
            if cell.text
        }

    def give(self, cells: Iterable[StyledCell], role: Role) -> None:
        self.of |= dict.fromkeys(cells, role)

    def name(self, value: StyledCell, names: Iterable[StyledCell], kind: LinkKind) -> None:
        """Link a value to each of the headers or keys that name it."""
        self.links += [(value, name, kind) for name in dict.fromkeys(names)]


def table_lines(
    table: Table, looks: Sequence[Look], with_words: Iterable[Cell], words: Iterable[Word] = ()
) -> list[Line]:
    """Return a line for each row. A cell that is not among `with_words` counts as blank.

    So does one that is already known for a title, a unit or a note, and a mark such as `⋮`.
    """
    worded = {cell for cell in with_words if cell.role not in ASIDE_ROLES}
    boxes: dict[Cell, list[Box]] = defaultdict(list)
    for word in words:
        boxes[table.cells[word.cell]].append(word.box)
    lines: list[list[StyledCell]] = [[] for _ in range(table.n_rows)]
    for cell, look in sorted(zip(table.cells, looks, strict=True), key=lambda pair: pair[0].col):
        box = cell.box or Box(cell.col, cell.row, cell.cols.stop, cell.rows.stop)
        text = "".join(cell.text.split()) if cell in worded else ""
        text = "" if wording.is_break_mark(text) else text
        if not text and _UNSPELT.intersection(cell.flags) and cell.role not in ASIDE_ROLES:
            text = _UNSPELT_TEXT
        is_number = bool(text) and value_of(cell).is_numeric
        styled = StyledCell(cell, look, box, text, is_number, tuple(boxes[cell]))
        for row in cell.rows:
            lines[row].append(styled)
    return list(lines)


def written(cells: Iterable[StyledCell]) -> list[StyledCell]:
    return [cell for cell in cells if cell.text]


def cells_of(lines: Iterable[Line]) -> list[StyledCell]:
    """Return each cell once, in reading order."""
    return list(dict.fromkeys(cell for line in lines for cell in line))


def row_of(line: Line) -> int:
    """Return the line's row. Some cell starts in every row of a visible grid."""
    return max(cell.top for cell in line)


def mostly(flags: Iterable[bool]) -> bool:
    listed = list(flags)
    return 2 * sum(listed) > len(listed)
