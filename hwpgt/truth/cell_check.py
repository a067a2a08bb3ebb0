"""Checking one cell: its box shows its text, whole and legible, and no other."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.text import CellText, cell_text, printed_runs
from hwpgt.table import Box, Cell
from hwpgt.truth.buried_marks import check_marks_show
from hwpgt.truth.cell_reading import Match, match_among_others, match_exactly
from hwpgt.truth.claims import PlacedCell
from hwpgt.truth.colors import (
    MAX_HIDDEN_CONTRAST,
    MIN_LEGIBLE_CONTRAST,
    Rgb,
    fill_rgb,
    look_alike,
    rgb,
)
from hwpgt.truth.failure import VerificationError
from hwpgt.truth.ink import MIN_INK_CONTRAST, GlyphInk
from hwpgt.truth.letters import MIN_READABLE_PT, Letter, cell_letters, is_hidden, shown_text
from hwpgt.truth.pdf_page import Glyph
from hwpgt.truth.spelling import BLANKS, LEADER_DOTS
from hwpgt.truth.words import cell_words, check_reading_order, check_superscripts

# A superscript of the smallest readable size is about this large.
MIN_GLYPH_PT = 0.7 * MIN_READABLE_PT
MIN_SYLLABLE_WIDTH_PT = 2.0
MIN_LEADER_DOTS = 3
# A backslash is under 0.6 times as wide as it is tall, and often passes the baseline.
MIN_WON_ASPECT = 0.62
MAX_WON_DESCENT_EM = 0.08


class Mark(NamedTuple):
    glyph: Glyph
    ink: GlyphInk

    @property
    def is_hidden(self) -> bool:
        return self.ink.color_contrast <= MAX_HIDDEN_CONTRAST or self.glyph.size_pt < MIN_GLYPH_PT


class CheckedCell(NamedTuple):
    cell: Cell
    """With the text that shows, and no address yet."""
    words: list[tuple[str, Box]]
    glyphs: list[Glyph]
    """Those of its own text."""
    other_glyphs: list[Glyph]
    """Those of its objects and symbols."""


def check_cell(placed: PlacedCell, marks: Sequence[Mark], background: Rgb) -> CheckedCell:
    """`marks` are the glyphs centred in the cell's box, in content order."""
    native = placed.cell
    whole = cell_text(native)
    all_letters = cell_letters(native, whole.text)
    here = all_letters[slice(*placed.letters)] if placed.letters else all_letters
    letters = [letter for letter in here if letter.char not in BLANKS]
    hideable = _hideable(letters, _backgrounds(native, marks, background))
    shown = _without_leaders([mark for mark in marks if not mark.is_hidden], native, whole.text)
    glyphs = [mark.glyph for mark in shown]
    symbols = []
    if set(whole.flags) - {"symbol"} or any(letter.is_symbol for letter in letters):
        drawn = {glyph.color for glyph in glyphs}
        unhidden = [
            letter
            for letter, may_hide in zip(letters, hideable, strict=True)
            if not may_hide or _may_show(letter, drawn)
        ]
        symbols = [letter for letter in unhidden if letter.is_symbol]
        own = [letter for letter in unhidden if not letter.is_symbol]
        matches = match_among_others(own, glyphs, whole.text)
    else:
        try:
            matches = match_exactly(letters, hideable, glyphs)
        except VerificationError:
            _blame_marks(marks, any(hideable))
            raise
    for match in matches:
        _check_legible(shown[match.glyph])
    check_marks_show([glyphs[match.glyph] for match in matches])
    check_reading_order(matches, glyphs, native.vertical_text)
    check_superscripts(matches, glyphs)
    matches, whole = _with_won_signs(matches, glyphs, whole)
    offsets = {letter.offset for letter in symbols} | {match.letter.offset for match in matches}
    matched = {match.glyph for match in matches}
    printed = [letter._replace(char=whole.text[letter.offset]) for letter in all_letters]
    text = shown_text(whole, printed, offsets)
    return CheckedCell(
        Cell(0, 0, 1, 1, text.text, text.superscripts, native.header, text.flags),
        cell_words(matches, glyphs, native.vertical_text),
        [glyphs[match.glyph] for match in matches],
        [glyph for index, glyph in enumerate(glyphs) if index not in matched],
    )


def _with_won_signs(
    matches: Sequence[Match], glyphs: Sequence[Glyph], whole: CellText
) -> tuple[list[Match], CellText]:
    """Most Korean fonts draw a typed backslash as ₩, and a label says what shows."""
    chars, shown = list(whole.text), list(matches)
    for index, (letter, glyph) in enumerate(matches):
        if letter.char == "\\" and _is_shaped_as_won(glyphs[glyph]):
            chars[letter.offset] = "₩"
            shown[index] = Match(letter._replace(char="₩"), glyph)
    return shown, whole._replace(text="".join(chars))


def _is_shaped_as_won(glyph: Glyph) -> bool:
    descends = glyph.box.y1 - glyph.origin[1] > MAX_WON_DESCENT_EM * glyph.size_pt
    return not descends and glyph.box.width > MIN_WON_ASPECT * glyph.box.height


def _without_leaders(marks: list[Mark], cell: NativeCell, text: str) -> list[Mark]:
    """Hancom prints a tab's leader as a row of dots, which are a line and not text."""
    if not any("\t" in run.text for run in printed_runs(cell.paragraphs)):
        return marks
    kept = []
    for char, group in groupby(marks, lambda mark: mark.glyph.char):
        alike = list(group)
        if char not in LEADER_DOTS or len(alike) < MIN_LEADER_DOTS or char * len(alike) in text:
            kept += alike
    return kept


def _may_show(letter: Letter, drawn: set[Rgb]) -> bool:
    color = rgb(letter.style.color)
    return letter.style.size_pt >= MIN_READABLE_PT and any(look_alike(color, c) for c in drawn)


def _backgrounds(cell: NativeCell, marks: Sequence[Mark], table_fill: Rgb) -> set[Rgb]:
    fill = cell.border_fill.fill
    own = fill_rgb(fill, table_fill)
    found = {own} | {fill_rgb(p.style.border_fill.fill, own) for p in cell.paragraphs}
    # Without a plain fill of its own, only the page knows what is behind a letter.
    if not fill or not fill.color or fill.gradient or fill.image:
        found |= {mark.ink.background for mark in marks if mark.is_hidden}
    return found


def _hideable(letters: Sequence[Letter], backgrounds: set[Rgb]) -> list[bool]:
    """Whether the document itself sets each letter too small, or in its background's colour."""
    styles = {id(letter.style): letter.style for letter in letters}
    hidden = {
        key: any(is_hidden(style, background) for background in backgrounds)
        for key, style in styles.items()
    }
    return [hidden[id(letter.style)] for letter in letters]


def _blame_marks(marks: Sequence[Mark], may_hide: bool) -> None:
    """Name the cause of a mismatch, if it is in the glyphs."""
    for mark in marks:
        if not (may_hide and mark.is_hidden):
            _check_legible(mark)


def _check_legible(mark: Mark) -> None:
    glyph, ink = mark
    if glyph.missing:
        raise VerificationError("missing_glyph", f"{glyph.char!r} (U+{ord(glyph.char):04X})")
    if glyph.clipped:
        raise VerificationError("clipped", repr(glyph.char))
    squeezed = "가" <= glyph.char <= "힣" and glyph.advance_pt < MIN_SYLLABLE_WIDTH_PT
    if squeezed or glyph.size_pt < MIN_GLYPH_PT:
        raise VerificationError("too_small", repr(glyph.char))
    if ink.color_contrast < MIN_LEGIBLE_CONTRAST or ink.ink_contrast < MIN_INK_CONTRAST:
        raise VerificationError("no_ink", f"{glyph.char!r} does not stand out")
