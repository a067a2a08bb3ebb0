"""A cell's text letter by letter, and what is left of it when some letters are not shown."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.styles import CharStyle
from hwpgt.hwp.text import CellText, printed_runs
from hwpgt.truth.colors import Rgb, look_alike, rgb
from hwpgt.truth.spelling import is_unknown

MIN_READABLE_PT = 3.0


class Letter(NamedTuple):
    """A character that is not whitespace."""

    char: str
    offset: int
    """In the cell's text."""
    style: CharStyle
    is_symbol: bool
    """What it prints is not known, and its cell is flagged for that."""


def cell_letters(cell: NativeCell, text: str) -> list[Letter]:
    """`text` is the cell's whole text."""
    offsets = (offset for offset, char in enumerate(text) if not char.isspace())
    return [
        Letter(char, next(offsets), run.style, run.stand_in or is_unknown(char))
        for run in printed_runs(cell.paragraphs)
        for char in run.text
        if not char.isspace()
    ]


def is_hidden(style: CharStyle, background: Rgb) -> bool:
    behind = rgb(style.shade) if style.shade else background
    return style.size_pt < MIN_READABLE_PT or look_alike(rgb(style.color), behind)


def shown_text(whole: CellText, letters: Sequence[Letter], shown: Container[int]) -> CellText:
    """The text of the letters whose offsets are `shown`. Any others leave a gap between them."""
    if all(letter.offset in shown for letter in letters):
        return whole
    raised = {offset for start, end in whole.superscripts for offset in range(start, end)}
    text = ""
    superscripts: list[tuple[int, int]] = []
    last = -1
    for letter in letters:
        if letter.offset not in shown:
            continue
        between = whole.text[last + 1 : letter.offset] if text else ""
        text += between if not between.strip() else "\n" if "\n" in between else " "
        if letter.offset in raised:
            start = superscripts.pop()[0] if last in raised else len(text)
            superscripts.append((start, len(text) + 1))
        text += letter.char
        last = letter.offset
    has_symbol = any(letter.is_symbol and letter.offset in shown for letter in letters)
    lost_symbols = not has_symbol and any(letter.is_symbol for letter in letters)
    flags = tuple(flag for flag in whole.flags if not (flag == "symbol" and lost_symbols))
    return CellText(text, tuple(superscripts), flags)
