"""Turns a paragraph's stored contents into what it prints, for the readers of every format.

1. A `Catalogue` gives the styles that the paragraph refers to by number.
2. A `Context` carries page set-up, list counters and note numbers from paragraph to paragraph.
3. Controls that print as characters become runs of text.
4. A `ParagraphBuilder` takes the text and objects in order, drops unprinted prompts, and maps
   stored positions to printed ones.
5. `joined` merges paragraphs whose ends are tracked deletions.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple, TypeVar

from hwpgt.hwp.codes import UNITS_PER_PT, Choices
from hwpgt.hwp.document import Item, Paragraph, Section, StoredLine, TextRun
from hwpgt.hwp.numbering import Bullet, Heading, Markers, NumberFormat, Numbering
from hwpgt.hwp.refusals import Allowance, Budget, damaged
from hwpgt.hwp.styles import BorderFill, CharStyle, PageSetup, ParagraphStyle, Script
from hwpgt.hwp.text import SPECIAL, printed_run

# Styles
Stored = TypeVar("Stored")
Style = TypeVar("Style")

# What carries over between paragraphs
_COUNTER_NAMES = ("PAGE", "FOOTNOTE", "ENDNOTE", "PICTURE", "TABLE", "EQUATION", "TOTAL_PAGE")
COUNTERS = Choices({name: name for name in _COUNTER_NAMES}, "PAGE")
_PAGE_COUNTERS = ("PAGE", "TOTAL_PAGE")

# Controls that print as characters
FRAMES = Choices(
    {
        "CHAR": "",
        "SHAPE_CIRCLE": "○",
        "SHAPE_REVERSAL_CIRCLE": "●",
        "SHAPE_RECTANGLE": "□",
        "SHAPE_REVERSAL_RECTANGLE": "■",
    },
    "△",
)
"""These frames go around overlapped characters. The default stands for the rarer shapes."""

_FRAME_CHARACTERS = "◯○●□■△▲☼◇◆▢♲♺♻\u3000\0"
# Hancom builds a two-digit number from half glyphs: tens 1 to 9, then units 0 to 9.
_HALF_DIGITS = {
    chr(first + offset): (frame, digit)
    for frame, first in {"○": 0xF0289, "●": 0xF029D, "□": 0xF02BA, "■": 0xF02D7}.items()
    for offset, digit in enumerate("1234567890123456789")
}
_CIRCLED = {
    unicodedata.normalize("NFKC", chr(code)): chr(code)
    for code in (*range(0x2460, 0x2500), *range(0x3251, 0x32C0))
    if unicodedata.decomposition(chr(code)).startswith("<circle>")
} | {"ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"[offset]: chr(ord("㉠") + offset) for offset in range(14)}
_FILLED = {str(n): character for n, character in enumerate("⓿❶❷❸❹❺❻❼❽❾❿⓫⓬⓭⓮⓯⓰⓱⓲⓳⓴")}
_ENCLOSED = {"○": _CIRCLED, "●": _FILLED, "□": _CIRCLED, "■": _FILLED}
_BUTTON_MARKS = {"checkBtn": "☐☑", "radioBtn": "○◉"}
_MNEMONIC = re.compile("&(.)")

# Building paragraphs
CONTROL_UNITS = 8
"""A control or a tab takes this many stored units."""

_DIRECTION = re.compile(r"Direction:wstring:(\d{1,6}):")
_PICTURE_FONTS = frozenset(("Wingdings", "Wingdings 2", "Wingdings 3", "Webdings", "Symbol"))
_LATIN = int(Script.LATIN)
_ASCII_INK = re.compile("[!-~]")


BuiltParagraph = tuple[Paragraph, bool]
"""The flag says that a tracked deletion covers its end, so that it runs on into the next."""


# Styles


class ParagraphFormat(NamedTuple):
    style: ParagraphStyle = ParagraphStyle()
    heading: Heading | None = None


class Catalogue(NamedTuple):
    """Holds the styles that a document defines once. Each field looks one up by its number."""

    char_style: Callable[[int], CharStyle]
    paragraph_format: Callable[[int], ParagraphFormat]
    border_fill: Callable[[int], BorderFill]
    numbering: Callable[[int], Numbering | None]
    bullet: Callable[[int], Bullet | None]


def on_demand(
    stored: Mapping[int, Stored], decode: Callable[[Stored], Style], default: Style
) -> Callable[[int], Style]:
    """Decodes a style once, if it is used. A number that is not defined gives the default."""
    return cache(lambda number: decode(stored[number]) if number in stored else default)


def _raised(style: CharStyle) -> CharStyle:
    return replace(style, superscript=True, subscript=False)


# What carries over between paragraphs


class Context:
    """Holds what reading a body carries from one paragraph to the next, in any format."""

    def __init__(self, catalogue: Catalogue, budget: Budget) -> None:
        self.catalogue = catalogue
        self.budget = budget
        self.markers = Markers(catalogue.numbering, catalogue.bullet)
        self.page = PageSetup()
        self.note_formats = dict.fromkeys(("FOOTNOTE", "ENDNOTE"), NumberFormat(suffix=")"))
        self.tables_unread = 0
        """So many of the section's stored tables are neither read yet nor known to be unprinted."""
        self._last_notes = dict.fromkeys(self.note_formats, 0)

    def section(self, paragraphs: tuple[Paragraph, ...]) -> Section:
        """Closes the current section, once all of it has been read."""
        if self.tables_unread > 0:
            raise damaged("a table lies outside the document's text")
        return Section(paragraphs, self.page)

    def note_mark(self, counter: str, number: int, look: NumberFormat, style: CharStyle) -> TextRun:
        """Returns a note's raised mark. A `number` of 0 was not stored, and follows the last."""
        self._last_notes[counter] = number or self._last_notes[counter] + 1
        return printed_run(look.text(self._last_notes[counter]), _raised(style))


def automatic_number(
    counter: str, number: int, look: NumberFormat, superscript: bool, style: CharStyle
) -> TextRun:
    """A page number depends on the layout, so the stored one only stands for it."""
    style = _raised(style) if superscript else style
    return printed_run(look.text(number), style, stand_in=counter in _PAGE_COUNTERS)


# Controls that print as characters


def overlapped(text: str, frame: str, style: CharStyle) -> TextRun:
    """Returns the one Unicode character that looks the same, or else a stand-in."""
    if len(text) > 1 and text[0] in _FRAME_CHARACTERS:
        frame, text = frame or text[0].replace("◯", "○").strip("\u3000\0"), text[1:]
    if len(text) == 2 and all(half in _HALF_DIGITS for half in text):
        frame = _HALF_DIGITS[text[0]][0]
        text = "".join(_HALF_DIGITS[half][1] for half in sorted(text))
    if enclosed := _ENCLOSED.get(frame, {}).get(text):
        return printed_run(enclosed, style, stand_in=frame in "□■")
    return printed_run(text or frame, style, stand_in=bool(frame) or len(text) > 1)


def ruby(text: str, annotation: str, style: CharStyle) -> TextRun:
    """Flat text has no place for the annotation, so the cell is flagged if there is one."""
    return printed_run(text, style, stand_in=bool(annotation.strip()))


def form_object(kind: str, caption: str, checked: bool, style: CharStyle) -> TextRun:
    """Returns the text that a check box, button or field prints. `kind` is its name in HWPX."""
    if kind not in _BUTTON_MARKS:
        return printed_run(caption or " ", style, stand_in=True)
    label = _MNEMONIC.sub(r"\1", caption)
    return printed_run(f"{_BUTTON_MARKS[kind][checked]} {label} ", style)


# Building paragraphs


class _PlacedItem(NamedTuple):
    position: int
    item: Item
    as_stored: bool
    """Each of its characters is one stored unit."""


class ParagraphBuilder:
    """Takes a paragraph's contents in order. Stored positions count UTF-16 units."""

    __slots__ = ("_fields", "_pieces", "_runs")

    def __init__(self, runs: Allowance) -> None:
        self._runs = runs
        self._pieces: list[_PlacedItem] = []
        self._fields: list[tuple[int, str]] = []

    def add_text(self, position: int, text: str, style: CharStyle) -> int:
        """Adds the text, and returns the stored position after it."""
        pictures = _in_picture_font(text, style)
        done = 0
        for special in SPECIAL.finditer(text):
            self.add(
                position, TextRun(text[done : special.start()], style, pictures), as_stored=True
            )
            position += special.start() - done
            self.add(position, printed_run(special[0], style))
            position += 2 if special[0] > "\uffff" else 1
            done = special.end()
        self.add(position, TextRun(text[done:], style, pictures), as_stored=True)
        return position + len(text) - done

    def add(self, position: int, item: Item, as_stored: bool = False) -> None:
        self._runs.spend(1)
        if not isinstance(item, TextRun) or item.text:
            self._pieces.append(_PlacedItem(position, item, as_stored))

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
        texts = [item.text for item in held if isinstance(item, TextRun)]
        unprinted = printed_run(guide, CharStyle()).text
        if len(texts) == len(held) and "".join(texts).split() == unprinted.split():
            del self._pieces[first:]

    def items(self) -> tuple[Item, ...]:
        """Returns the items, with neighbouring runs of one style joined."""
        if len(self._pieces) == 1:
            return (self._pieces[0].item,)
        items: list[Item] = []
        for style, group in groupby((piece.item for piece in self._pieces), _joining_style):
            if style is None:
                items += group
            else:
                items.append(
                    TextRun("".join(run.text for run in group if isinstance(run, TextRun)), style)
                )
        return tuple(items)

    def lines(self, segments: Sequence[Sequence[int]]) -> tuple[StoredLine, ...]:
        """A segment is position, top, height, baseline, spacing, left and width."""
        starts = self._printed([segment[0] for segment in segments])
        return tuple(
            _line(start, *segment[1:]) for start, segment in zip(starts, segments, strict=True)
        )

    def _printed(self, positions: list[int]) -> list[int]:
        """Counts the printed characters and objects before each stored position."""
        if not any(positions):
            return positions
        pieces = self._pieces
        lengths = (len(p.item.text) if isinstance(p.item, TextRun) else 1 for p in pieces)
        starts = list(accumulate(lengths, initial=0))
        printed = []
        for position in positions:
            n_before = bisect_right(pieces, position - 1, key=lambda piece: piece.position)
            count = starts[n_before]
            if n_before and (last := pieces[n_before - 1]).as_stored:
                count = min(count, starts[n_before - 1] + position - last.position)
            printed.append(count)
        return printed


def joined(built: Iterable[BuiltParagraph]) -> tuple[Paragraph, ...]:
    """Joins each paragraph whose end is deleted to the one after it."""
    paragraphs: list[Paragraph] = []
    pending: list[Paragraph] = []
    for paragraph, end_deleted in built:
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
    """Returns the items and lines of text that prints just as it is stored, or else None.

    Most cells hold such text, and this is quicker than a ParagraphBuilder.
    """
    if SPECIAL.search(text) or _in_picture_font(text, style):
        return None
    lines = [_line(max(min(start, len(text)), 0), *lengths) for start, *lengths in segments]
    return (TextRun(text, style),) if text else (), tuple(lines)


def guide_text(command: str) -> str:
    """Returns the prompt of a click-here field, which is the `Direction` in its command."""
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
    return item.style if isinstance(item, TextRun) and not item.stand_in else None
