"""From a paragraph's stored contents to what it prints."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from hwpgt.hwp.codes import UNITS_PER_PT
from hwpgt.hwp.document import Item, Paragraph, Run, StoredLine
from hwpgt.hwp.limits import Allowance
from hwpgt.hwp.styles import CharStyle, Script
from hwpgt.hwp.symbols import SPECIAL, printed_run

CONTROL_UNITS = 8
"""The stored length of a control or a tab."""

_DIRECTION = re.compile(r"Direction:wstring:(\d{1,6}):")
_PICTURE_FONTS = frozenset(("Wingdings", "Wingdings 2", "Wingdings 3", "Webdings", "Symbol"))
_LATIN = int(Script.LATIN)
_ASCII_INK = re.compile("[!-~]")


class _Piece(NamedTuple):
    position: int
    item: Item
    as_stored: bool
    """Each of its characters is one stored unit."""


class Draft:
    """Takes a paragraph's contents in order. Stored positions count UTF-16 units."""

    __slots__ = ("_fields", "_pieces", "_runs")

    def __init__(self, runs: Allowance) -> None:
        self._runs = runs
        self._pieces: list[_Piece] = []
        self._fields: list[tuple[int, str]] = []

    def add_text(self, position: int, text: str, style: CharStyle) -> int:
        """Returns the position after it."""
        pictures = _in_picture_font(text, style)
        done = 0
        for special in SPECIAL.finditer(text):
            self.add(position, Run(text[done : special.start()], style, pictures), as_stored=True)
            position += special.start() - done
            self.add(position, printed_run(special[0], style))
            position += 2 if special[0] > "\uffff" else 1
            done = special.end()
        self.add(position, Run(text[done:], style, pictures), as_stored=True)
        return position + len(text) - done

    def add(self, position: int, item: Item, as_stored: bool = False) -> None:
        self._runs.spend(1)
        if not isinstance(item, Run) or item.text:
            self._pieces.append(_Piece(position, item, as_stored))

    def begin_field(self, guide: str = "") -> None:
        """`guide` is shown on screen but not printed, if the field holds only that text."""
        self._fields.append((len(self._pieces), guide))

    def end_field(self) -> None:
        if not self._fields:
            return  # it began in an earlier paragraph
        first, guide = self._fields.pop()
        if not guide or len(self._pieces) - first > len(guide):
            return
        held = [piece.item for piece in self._pieces[first:]]
        texts = [item.text for item in held if isinstance(item, Run)]
        unprinted = printed_run(guide, CharStyle()).text
        if len(texts) == len(held) and "".join(texts).split() == unprinted.split():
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

    def lines(self, segments: Sequence[Sequence[int]]) -> tuple[StoredLine, ...]:
        """A segment is position, top, height, baseline, spacing, left and width."""
        starts = self._printed([segment[0] for segment in segments])
        return tuple(
            _line(start, *segment[1:]) for start, segment in zip(starts, segments, strict=True)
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
            n_before = bisect_right(pieces, position - 1, key=lambda piece: piece.position)
            count = starts[n_before]
            if n_before and (last := pieces[n_before - 1]).as_stored:
                count = min(count, starts[n_before - 1] + position - last.position)
            printed.append(count)
        return printed


Drafted = tuple[Paragraph, bool]
"""And whether a tracked deletion covers its end, so that it runs on into the next."""


def joined(drafts: Iterable[Drafted]) -> tuple[Paragraph, ...]:
    paragraphs: list[Paragraph] = []
    pending: list[Paragraph] = []
    for paragraph, end_deleted in drafts:
        if end_deleted:
            pending.append(paragraph)
        elif pending:
            paragraphs.append(_as_one([*pending, paragraph]))
            pending = []
        else:
            paragraphs.append(paragraph)
    if pending and (not paragraphs or any(paragraph.items for paragraph in pending)):
        paragraphs.append(_as_one(pending))
    return tuple(paragraphs)


def plain_contents(
    text: str, style: CharStyle, segments: Iterable[Sequence[int]]
) -> tuple[tuple[Item, ...], tuple[StoredLine, ...]] | None:
    """A Draft's items and lines for text that prints as stored, as most cells' does; else None."""
    if SPECIAL.search(text) or _in_picture_font(text, style):
        return None
    lines = [_line(max(min(start, len(text)), 0), *lengths) for start, *lengths in segments]
    return (Run(text, style),) if text else (), tuple(lines)


def guide_text(command: str) -> str:
    """The `Direction` string of a click-here field's command."""
    match = _DIRECTION.search(command)
    return command[match.end() : match.end() + int(match[1])] if match else ""


@lru_cache(maxsize=4096)
def _line(start: int, *lengths: int) -> StoredLine:
    return StoredLine(start, *[length / UNITS_PER_PT for length in lengths])


def _in_picture_font(text: str, style: CharStyle) -> bool:
    return style.scripts[_LATIN].font in _PICTURE_FONTS and bool(_ASCII_INK.search(text))


def _as_one(parts: list[Paragraph]) -> Paragraph:
    return replace(
        parts[-1],
        items=tuple(item for part in parts for item in part.items),
        lines=(),
        break_before=parts[0].break_before,
        columns=parts[-1].columns or parts[0].columns,
    )


def _joining_style(item: Item) -> CharStyle | None:
    return item.style if isinstance(item, Run) and not item.stand_in else None
