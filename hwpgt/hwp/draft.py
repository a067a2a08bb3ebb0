"""From a paragraph's stored contents to what it prints."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from hwpgt.hwp.codes import UNITS_PER_PT
from hwpgt.hwp.document import Item, Run, StoredLine
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.symbols import to_unicode

CONTROL_UNITS = 8
"""The stored length of a control or a tab."""

_DIRECTION = re.compile(r"Direction:wstring:(\d{1,6}):")


class _Piece(NamedTuple):
    position: int
    item: Item
    typed: str = ""


class Draft:
    """Takes a paragraph's contents in order. Stored positions count UTF-16 units."""

    __slots__ = ("_fields", "_pieces")

    def __init__(self) -> None:
        self._pieces: list[_Piece] = []
        self._fields: list[tuple[int, str]] = []

    def add_text(self, position: int, text: str, style: CharStyle) -> None:
        if printed := to_unicode(text):
            self._pieces.append(_Piece(position, Run(printed, style), text))

    def add(self, position: int, item: Item) -> None:
        if not isinstance(item, Run) or item.text:
            self._pieces.append(_Piece(position, item))

    def begin_field(self, guide: str = "") -> None:
        """`guide` is text that is shown on screen but not printed, if the field holds only it."""
        self._fields.append((len(self._pieces), guide))

    def end_field(self) -> None:
        if not self._fields:
            return  # it began in an earlier paragraph
        first, guide = self._fields.pop()
        if not guide or len(self._pieces) - first > len(guide):
            return
        held = self._pieces[first:]
        typed = "".join(piece.typed for piece in held)
        if typed.split() == guide.split() and all(isinstance(p.item, Run) for p in held):
            del self._pieces[first:]

    def items(self) -> tuple[Item, ...]:
        """With neighbouring runs of one style joined."""
        if len(self._pieces) == 1:
            return (self._pieces[0].item,)
        items: list[Item] = []
        for style, group in groupby((piece.item for piece in self._pieces), _joining_style):
            if style is None:
                items += group
            else:
                items.append(Run("".join(run.text for run in group if isinstance(run, Run)), style))
        return tuple(items)

    def lines(self, segments: Iterable[Sequence[int]]) -> tuple[StoredLine, ...]:
        """A segment is position, top, height, text height, baseline, spacing, left and width."""
        stored = list(segments)
        return tuple(
            StoredLine(
                start,
                segment[1] / UNITS_PER_PT,
                segment[2] / UNITS_PER_PT,
                segment[4] / UNITS_PER_PT,
                segment[5] / UNITS_PER_PT,
                segment[6] / UNITS_PER_PT,
                segment[7] / UNITS_PER_PT,
            )
            for start, segment in zip(self._printed([s[0] for s in stored]), stored, strict=True)
        )

    def _printed(self, positions: list[int]) -> list[int]:
        """The number of printed characters and objects before each stored position."""
        if not any(positions):
            return positions
        pieces = self._pieces
        lengths = (len(p.item.text) if isinstance(p.item, Run) else 1 for p in pieces)
        starts = list(accumulate(lengths, initial=0))
        printed = []
        for position in positions:
            index = bisect_right(pieces, position, key=lambda piece: piece.position) - 1
            if index < 0:
                printed.append(0)
                continue
            units = position - pieces[index].position
            length = starts[index + 1] - starts[index]
            printed.append(starts[index] + _printed_length(pieces[index], units, length))
        return printed


def stored_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def guide_text(command: str) -> str:
    """The `Direction` string of a click-here field's command."""
    match = _DIRECTION.search(command)
    return command[match.end() : match.end() + int(match[1])] if match else ""


def _printed_length(piece: _Piece, units: int, whole: int) -> int:
    if not piece.typed or not units:
        return whole if units else 0
    before = piece.typed[:units].encode("utf-16-le", "surrogatepass")[: 2 * units]
    return min(len(to_unicode(before.decode("utf-16-le", "surrogatepass"))), whole)


def _joining_style(item: Item) -> CharStyle | None:
    return item.style if isinstance(item, Run) and not item.stand_in else None
