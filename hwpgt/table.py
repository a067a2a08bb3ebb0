"""What passes between the stages: boxes, cells, words, tables and a parser's answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from pandas import DataFrame

GridView = Literal["canonical", "native"]
"""A row has two grids: the one that its picture shows, and the one that its author typed."""
Role = Literal["title", "unit", "note", "column_header", "row_header", "key", "value"]
ASIDE_ROLES: tuple[Role, ...] = ("title", "unit", "note")
"""Cells with these roles stand beside the data, and a picture cannot say if they are rows."""
UNSCORED_KINDS = ("layout", "diagram")
"""Tables of these kinds hold no data, so they are scored apart from the headline."""

PT_PER_INCH = 72
PADDING = ("padding",)
"""The flags of a blank cell that was added so that ragged rows tile. No parser wrote it."""


class Box(NamedTuple):
    """A rectangle with its origin at the top left. The holder's name gives the unit."""

    x0: float
    y0: float
    x1: float
    y1: float

    @classmethod
    def around(cls, boxes: Iterable[Box]) -> Box:
        # Here and in `clipped`, which run millions of times, `min` and `max` take twice as long.
        (x0, y0, x1, y1), *others = boxes
        for left, top, right, bottom in others:
            x0, y0 = left if left < x0 else x0, top if top < y0 else y0
            x1, y1 = right if right > x1 else x1, bottom if bottom > y1 else y1
        return cls(x0, y0, x1, y1)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        x0, y0, x1, y1 = self
        return (x1 - x0) * (y1 - y0) if x0 < x1 and y0 < y1 else 0.0

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.x0 <= x < self.x1 and self.y0 <= y < self.y1

    def moved(self, dx: float, dy: float) -> Box:
        return Box(self.x0 + dx, self.y0 + dy, self.x1 + dx, self.y1 + dy)

    def transposed(self) -> Box:
        return Box(self.y0, self.x0, self.y1, self.x1)

    def scaled(self, factor: float) -> Box:
        return Box(self.x0 * factor, self.y0 * factor, self.x1 * factor, self.y1 * factor)

    def rounded(self) -> Box:
        """To the hundredths that a dataset stores."""
        x0, y0, x1, y1 = map(float, self)
        return Box(round(x0, 2), round(y0, 2), round(x1, 2), round(y1, 2))

    def grown(self, margin: float) -> Box:
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def clipped(self, to: Box) -> Box:
        """The part inside `to`; its area is 0 if there is none."""
        (x0, y0, x1, y1), (left, top, right, bottom) = self, to
        return Box(
            left if left > x0 else x0,
            top if top > y0 else y0,
            right if right < x1 else x1,
            bottom if bottom < y1 else y1,
        )

    def iou(self, other: Box) -> float:
        shared = self.clipped(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0


@dataclass(frozen=True, slots=True)
class Cell:
    row: int
    col: int
    row_span: int = 1
    col_span: int = 1
    text: str = ""
    superscripts: tuple[tuple[int, int], ...] = ()
    """Half-open character ranges of `text`."""
    header: bool = False
    flags: tuple[str, ...] = ()
    """What the cell shows that `text` cannot say: picture, equation, drawing, symbol, table.

    A flagged cell counts in the structure and is left out of text scores.
    """
    box: Box | None = None
    """It is in the pixels of the table's image, once the table has one."""
    role: Role | None = None
    """Its part in the table. Only truth has roles, and not where they could not be decided."""
    confidence: float | None = field(default=None, compare=False)
    """The probability that both its place and its text are right, if its parser says."""
    doubts: tuple[str, ...] = field(default=(), compare=False)
    """The reasons to check it by eye, each a short code."""

    @property
    def doubtful(self) -> bool:
        return bool(self.doubts)

    @property
    def rows(self) -> range:
        return range(self.row, self.row + self.row_span)

    @property
    def cols(self) -> range:
        return range(self.col, self.col + self.col_span)

    def to_dict(self) -> dict[str, Any]:
        is_judged = self.confidence is not None or self.doubtful
        judgement = {
            "confidence": self.confidence,
            "doubtful": self.doubtful,
            "doubts": list(self.doubts),
        }
        return {
            "row": self.row,
            "col": self.col,
            "row_span": self.row_span,
            "col_span": self.col_span,
            "text": self.text,
            "superscripts": [list(span) for span in self.superscripts],
            "header": self.header,
            "flags": list(self.flags),
            "box": list(self.box) if self.box else None,
            "role": self.role,
            **(judgement if is_judged else {}),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Cell:
        return cls(
            data["row"],
            data["col"],
            data.get("row_span", 1),
            data.get("col_span", 1),
            data.get("text") or "",
            tuple((start, end) for start, end in data.get("superscripts") or ()),
            bool(data.get("header")),
            tuple(data.get("flags") or ()),
            Box(*data["box"]) if data.get("box") else None,
            data.get("role"),
            data.get("confidence"),
            tuple(data.get("doubts") or ()),
        )


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    box: Box
    cell: int
    """An index into the table's `cells`."""


@dataclass(frozen=True, slots=True)
class Table:
    """Cells that tile a grid exactly, kept in reading order. `Table(0, 0, ())` is no table."""

    n_rows: int
    n_cols: int
    cells: tuple[Cell, ...]
    box: Box | None = field(default=None, compare=False)
    """Where a parser found the table on a page, in pixels."""
    rotation: int = field(default=0, compare=False)
    """How many degrees clockwise its image must be turned for it to be read: 0, 90, 180 or 270."""

    def __post_init__(self) -> None:
        cells = tuple(sorted(self.cells, key=lambda cell: (cell.row, cell.col)))
        object.__setattr__(self, "cells", cells)
        _check_tiling(self.n_rows, self.n_cols, cells)

    def slots(self) -> list[list[Cell]]:
        """The cell that covers each (row, col)."""
        return [[self.cells[index] for index in row] for row in self.owners().tolist()]

    def owners(self) -> NDArray[np.intp]:
        """For each (row, col), the index in `cells` of the cell that covers it."""
        # Imported here, so that `hwpgt --help` does not wait for it.
        import numpy as np

        owners = np.empty((self.n_rows, self.n_cols), np.intp)
        for index, cell in enumerate(self.cells):
            owners[cell.row : cell.rows.stop, cell.col : cell.cols.stop] = index
        return owners

    def cells_by_row(self) -> list[list[Cell]]:
        """The cells that start in each row, from left to right."""
        rows: list[list[Cell]] = [[] for _ in range(self.n_rows)]
        for cell in self.cells:
            rows[cell.row].append(cell)
        return rows

    def to_dict(self) -> dict[str, Any]:
        cells = [cell.to_dict() for cell in self.cells]
        return {"n_rows": self.n_rows, "n_cols": self.n_cols, "cells": cells}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Table:
        return cls(data["n_rows"], data["n_cols"], tuple(map(Cell.from_dict, data["cells"])))

    # The formats are built on this module, so each is imported only when it is asked for.

    def to_pandas(self, header_rows: int | None = None, *, numbers: bool = True) -> DataFrame:
        """Return a data frame whose columns are named by the heading, or by `header_rows` rows.

        Numbers are signed numbers, unless `numbers` is false. A merged text fills all its slots.
        """
        from hwpgt.formats.dataframe import to_pandas

        return to_pandas(self, header_rows, numbers)

    def to_html(self) -> str:
        from hwpgt.formats.html import to_html

        return to_html(self)

    def to_markdown(self) -> str:
        from hwpgt.formats.markdown import to_markdown

        return to_markdown(self)

    def _repr_html_(self) -> str:
        from hwpgt.formats.html import to_display_html

        return to_display_html(self)


def _check_tiling(n_rows: int, n_cols: int, cells: tuple[Cell, ...]) -> None:
    filled_to = [0] * n_cols
    for cell in cells:
        end = cell.col + cell.col_span
        if min(cell.row_span, cell.col_span) < 1 or cell.col < 0 or end > n_cols:
            raise ValueError(f"cell ({cell.row}, {cell.col}) does not fit the grid")
        if filled_to[cell.col : end] != [cell.row] * cell.col_span:
            raise ValueError(f"cell ({cell.row}, {cell.col}) overlaps another or follows a gap")
        filled_to[cell.col : end] = [cell.row + cell.row_span] * cell.col_span
    if filled_to != [n_rows] * n_cols or (n_rows == 0) != (n_cols == 0):
        raise ValueError(f"the cells do not fill a {n_rows} × {n_cols} grid")


@dataclass(frozen=True, slots=True)
class ReadWord:
    text: str
    box: Box
    """It is in the pixels of the parsed image."""
    confidence: float
    table: int
    """An index into the answer's `tables`."""
    cell: int
    """An index into that table's `cells`."""


@dataclass(frozen=True, slots=True)
class Parsed:
    """A parser's answer for one image. With no tables it is a miss."""

    tables: tuple[Table, ...] = ()
    raw: str | None = None
    """What the parser emitted, if it emitted text."""
    error: str | None = None
    """Why there is no answer: a crash, a timeout, or output that could not be understood."""
    words: tuple[ReadWord, ...] = ()
    """Only a parser that locates words gives them."""
    warnings: tuple[str, ...] = ()
    """What a user should know about this image, each a sentence."""


def is_padding(cell: Cell) -> bool:
    return cell.flags == PADDING and not cell.text


def written_cells(table: Table) -> Iterator[Cell]:
    """TEDS and exact structure see only these, so that a row that lost a cell stays short."""
    return (cell for cell in table.cells if not is_padding(cell))


def is_flagged(cell: Cell) -> bool:
    """Whether a truth cell shows something that its text cannot say."""
    return bool(cell.flags) and cell.flags != PADDING
