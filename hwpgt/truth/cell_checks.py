"""Checking one cell: its box must show its text, whole and legible, and no other.

`check_cell` takes these steps, any of which may raise VerificationError:

1. It pairs the cell's letters with the glyphs drawn in its box.
2. It checks that each glyph is legible, and that no point or comma is buried under a neighbour.
3. It checks that the glyphs stand in reading order, and that superscripts are raised.
4. It groups the letters into words.
"""

import unicodedata
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.hwp.document import NativeCell
from hwpgt.hwp.text import CellText, cell_text, printed_runs
from hwpgt.pdf.colors import (
    MAX_HIDDEN_CONTRAST,
    MIN_LEGIBLE_CONTRAST,
    Rgb,
    look_alike,
    rgb,
)
from hwpgt.pdf.glyphs import UNKNOWN_CHARACTER, Glyph
from hwpgt.table import Box, Cell
from hwpgt.truth.claims import PlacedCell, VerificationError
from hwpgt.truth.ink import GlyphInk
from hwpgt.truth.letters import (
    BLANKS,
    LEADER_DOTS,
    MIN_READABLE_PT,
    Letter,
    cell_letters,
    fill_rgb,
    fold_printed,
    folding_for,
    is_hidden,
    prints_as,
    shown_text,
)

# Pairing letters with glyphs:
EXCERPT_LETTERS = 12
MIN_LEADER_DOTS = 3

# Legibility:
# A superscript of the smallest readable size is about this large.
MIN_GLYPH_PT = 0.7 * MIN_READABLE_PT
MIN_SYLLABLE_WIDTH_PT = 2.0
SMALL_PUNCTUATION = frozenset(".,·-'‘’․．，−–")
# What is left of a 10 pt point is then two pixels at 200 dpi.
MAX_BURIED_SHARE = 0.8
_DOT_VOWEL = "\u119e"
_ONSETS = frozenset(map(chr, range(0x1100, 0x115F)))
_SAMPLES = (np.arange(12) + 0.5) / 12

# Order and words:
# Superscripts, subscripts and raised runs stay within this of their line's baseline.
MAX_BASELINE_SHIFT_EM = 0.7
# Letters spread further than this, as distributed alignment spreads them, are words of their own.
MAX_GAP_IN_WORD_EM = 0.7
MAX_STEP_BACK_EM = 0.5
MAX_SUPERSCRIPT_SCALE = 0.9
# A backslash is under 0.6 times as wide as it is tall, and often passes the baseline.
MIN_WON_ASPECT = 0.62
MAX_WON_DESCENT_EM = 0.08


class InkedGlyph(NamedTuple):
    """A glyph, and what the pixels show of it."""

    glyph: Glyph
    ink: GlyphInk

    @property
    def is_hidden(self) -> bool:
        return self.ink.color_contrast <= MAX_HIDDEN_CONTRAST or self.glyph.size_pt < MIN_GLYPH_PT


class _Match(NamedTuple):
    letter: Letter
    glyph: int
    """This is an index into the cell's glyphs."""


class CheckedCell(NamedTuple):
    cell: Cell
    """The cell has the text that shows, and no address yet."""
    words: list[tuple[str, Box]]
    glyphs: list[Glyph]
    """These are the glyphs of its own text."""
    other_glyphs: list[Glyph]
    """These are the glyphs of its objects and symbols."""


def check_cell(placed: PlacedCell, inked: Sequence[InkedGlyph], background: Rgb) -> CheckedCell:
    """Return what the cell shows. `inked` are the glyphs centred in its box, in content order."""
    native = placed.cell
    whole = cell_text(native)
    all_letters = cell_letters(native, whole.text)
    here = all_letters[slice(*placed.letters)] if placed.letters else all_letters
    letters = [letter for letter in here if letter.char not in BLANKS]
    letters, inked = _without_blank_bullets(letters, inked, whole.text)
    hideable = _hideable(letters, _backgrounds(native, inked, background))
    shown = _without_leaders([each for each in inked if not each.is_hidden], native, whole.text)
    glyphs = [each.glyph for each in shown]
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
        matches = _match_among_others(own, glyphs, whole.text)
    else:
        try:
            matches = _match_exactly(letters, hideable, glyphs)
        except VerificationError:
            _blame_glyphs(inked, any(hideable))
            raise
    for match in matches:
        _check_legible(shown[match.glyph])
    own_glyphs = [glyphs[match.glyph] for match in matches]
    check_punctuation_shows(own_glyphs)
    _check_reading_order(own_glyphs, native.vertical_text)
    if whole.superscripts:
        _check_superscripts(matches, glyphs)
    if "\\" in whole.text:
        matches, whole = _with_won_signs(matches, glyphs, whole)
    offsets = {letter.offset for letter in symbols} | {match.letter.offset for match in matches}
    matched = {match.glyph for match in matches}
    text = shown_text(whole, all_letters, offsets)
    return CheckedCell(
        Cell(0, 0, 1, 1, text.text, text.superscripts, native.header, text.flags),
        _cell_words([match.letter for match in matches], own_glyphs, native.vertical_text),
        own_glyphs,
        [glyph for index, glyph in enumerate(glyphs) if index not in matched],
    )


# --- Pairing letters with glyphs


def _without_blank_bullets(
    letters: list[Letter], inked: Sequence[InkedGlyph], text: str
) -> tuple[list[Letter], Sequence[InkedGlyph]]:
    """Polaris Office sets an empty glyph for a bullet that its font lacks, so the label has none.

    Each such glyph must stand exactly where the text has a bullet.
    """
    blank = {
        index
        for index, (glyph, _) in enumerate(inked)
        if glyph.char == UNKNOWN_CHARACTER and not glyph.box.area
    }
    if not (
        blank and len(letters) == len(inked) and all(_is_bullet(letters[i], text) for i in blank)
    ):
        return letters, inked
    kept = [index for index in range(len(letters)) if index not in blank]
    return [letters[index] for index in kept], [inked[index] for index in kept]


def _is_bullet(letter: Letter, text: str) -> bool:
    before = text[: letter.offset].rpartition("\n")[2]
    return not before.strip() and unicodedata.category(letter.char) in ("Sm", "So", "Po")


def _without_leaders(inked: list[InkedGlyph], cell: NativeCell, text: str) -> list[InkedGlyph]:
    """Hancom prints a tab's leader as a row of dots, which are a line and not text."""
    if not any("\t" in run.text for run in printed_runs(cell.paragraphs)):
        return inked
    kept, typed = [], "".join(text.split())
    for char, group in groupby(inked, lambda each: each.glyph.char):
        alike = list(group)
        if char not in LEADER_DOTS or len(alike) < MIN_LEADER_DOTS or char * len(alike) in typed:
            kept += alike
    return kept


def _may_show(letter: Letter, drawn: set[Rgb]) -> bool:
    color = rgb(letter.style.color)
    return letter.style.size_pt >= MIN_READABLE_PT and any(look_alike(color, c) for c in drawn)


def _backgrounds(cell: NativeCell, inked: Sequence[InkedGlyph], table_fill: Rgb) -> set[Rgb]:
    fill = cell.border_fill.fill
    own = fill_rgb(fill, table_fill)
    found = {own} | {fill_rgb(p.style.border_fill.fill, own) for p in cell.paragraphs}
    # Without a plain fill of its own, only the page knows what is behind a letter.
    if not fill or not fill.color or fill.gradient or fill.image:
        found |= {each.ink.background for each in inked if each.is_hidden}
    return found


def _hideable(letters: Sequence[Letter], backgrounds: set[Rgb]) -> list[bool]:
    """Return for each letter whether the document sets it tiny, or in its background's colour."""
    hideable, style, may_hide = [], None, False
    for letter in letters:
        if letter.style is not style:
            style = letter.style
            may_hide = any(is_hidden(style, background) for background in backgrounds)
        hideable.append(may_hide)
    return hideable


def _match_exactly(
    letters: Sequence[Letter], hideable: Sequence[bool], glyphs: Sequence[Glyph]
) -> list[_Match]:
    """Pair each glyph with the next letter. Only a hideable letter may have no glyph."""
    matches: list[_Match] = []
    for position, (letter, may_hide) in enumerate(zip(letters, hideable, strict=True)):
        index = len(matches)
        if index < len(glyphs) and _is_print_of(letter, glyphs[index], may_hide):
            matches.append(_Match(letter, index))
        elif not may_hide:
            raise _differs(letters[position:], glyphs[index:])
    if len(matches) < len(glyphs):
        raise _differs((), glyphs[len(matches) :])
    return matches


def _match_among_others(
    letters: Sequence[Letter], glyphs: Sequence[Glyph], text: str
) -> list[_Match]:
    """Pair letters and glyphs in a cell whose objects draw glyphs between its own."""
    fold = folding_for(glyph.char for glyph in glyphs)
    wanted = "".join(fold(letter.char) for letter in letters)
    printed = "".join(fold(glyph.char) for glyph in glyphs)
    # The latest place of each letter that leaves room for those after it.
    latest = [len(printed)]
    for position in reversed(range(len(wanted))):
        latest.append(printed.rfind(wanted[position], 0, latest[-1]))
        if latest[-1] < 0:
            excerpt = "".join(letter.char for letter in letters[position:][:EXCERPT_LETTERS])
            raise VerificationError("text_differs", f"expected {excerpt!r}, which is not there")
    latest.reverse()
    matches: list[_Match] = []
    start = 0
    while (done := len(matches)) < len(wanted):
        # The longest stretch wins, lest a letter be taken for the same one inside an object.
        length, found = 0, start
        while done + length < len(wanted):
            stretch = wanted[done : done + length + 1]
            place = printed.find(stretch, found, latest[done + length + 1])
            if place < 0:
                break
            length, found = length + 1, place
        if done + length < len(wanted):
            # The stretch may have run on into an object that starts as the next paragraph does.
            first, stray = letters[done].offset, letters[done + length].offset
            if (line_end := text.rfind("\n", first, stray)) >= 0:
                length = sum(letter.offset < line_end for letter in letters[done : done + length])
        matches += [_Match(letters[done + step], found + step) for step in range(length)]
        start = found + length
    for position, (letter, index) in enumerate(matches):
        if not prints_as(letter.char, glyphs[index].char):
            raise _differs(letters[position:], glyphs[index:])
    return matches


def _is_print_of(letter: Letter, glyph: Glyph, may_hide: bool) -> bool:
    if not prints_as(letter.char, glyph.char):
        return False
    # A hidden 0 must not be paired with the visible 0 after it.
    return not may_hide or (
        look_alike(rgb(letter.style.color), glyph.color)
        and glyph.size_pt < 1.5 * letter.style.size_pt
    )


def _differs(letters: Sequence[Letter], glyphs: Sequence[Glyph]) -> VerificationError:
    expected = "".join(letter.char for letter in letters[:EXCERPT_LETTERS])
    found = "".join(glyph.char for glyph in glyphs[:EXCERPT_LETTERS])
    return VerificationError("text_differs", f"expected {expected!r}, found {found!r}")


# --- Legibility


def _blame_glyphs(inked: Sequence[InkedGlyph], may_hide: bool) -> None:
    """Name the cause of a mismatch, if it is in the glyphs."""
    for each in inked:
        if not (may_hide and each.is_hidden):
            _check_legible(each)


def _check_legible(inked: InkedGlyph) -> None:
    glyph, ink = inked
    if glyph.missing:
        raise VerificationError("missing_glyph", f"{glyph.char!r} (U+{ord(glyph.char):04X})")
    if glyph.clipped:
        raise VerificationError("clipped", repr(glyph.char))
    squeezed = "가" <= glyph.char <= "힣" and glyph.advance_pt < MIN_SYLLABLE_WIDTH_PT
    if squeezed or glyph.size_pt < MIN_GLYPH_PT:
        raise VerificationError("too_small", repr(glyph.char))
    if ink.color_contrast < MIN_LEGIBLE_CONTRAST or not ink.has_ink:
        raise VerificationError("no_ink", f"{glyph.char!r} does not stand out")


def check_punctuation_shows(glyphs: Sequence[Glyph]) -> None:
    """Refuse a cell whose point or comma is lost. `glyphs` are the cell's, in reading order.

    Squeezed text can push a decimal point under the digits beside it, so that 37.3 shows as 373.
    """
    for index, sign in enumerate(glyphs):
        # In an old syllable such as ᄒᆞᆫ, the dot is a vowel, and shares its neighbours' glyph.
        is_vowel = sign.char == _DOT_VOWEL and index > 0 and glyphs[index - 1].char in _ONSETS
        if fold_printed(sign.char) in SMALL_PUNCTUATION and not is_vowel:
            beside = [*glyphs[max(index - 1, 0) : index], *glyphs[index + 1 : index + 2]]
            if _buried_share(sign, beside) > MAX_BURIED_SHARE:
                raise VerificationError("overprinted", f"{sign.char!r} is lost in its neighbours")


def _buried_share(sign: Glyph, others: Sequence[Glyph]) -> float:
    box = sign.box
    over = [other for other in others if box.clipped(other.box).area]
    if not over:
        return 0.0
    xs, ys = np.meshgrid(box.x0 + _SAMPLES * box.width, box.y0 + _SAMPLES * box.height)
    own = _inks(sign, xs, ys)
    covered = np.any([_inks(other, xs, ys) for other in over], axis=0)
    return float((own & covered).sum() / max(own.sum(), 1))


def _inks(glyph: Glyph, xs: NDArray[np.float64], ys: NDArray[np.float64]) -> NDArray[np.bool_]:
    if not glyph.shape:
        return np.zeros(xs.shape, np.bool_)
    a, b, c, d = glyph.em_pt
    xs, ys, area = xs - glyph.origin[0], ys - glyph.origin[1], a * d - b * c
    return glyph.shape.inks((d * xs - c * ys) / area, (a * ys - b * xs) / area)


# --- Order and words


def _check_reading_order(glyphs: Sequence[Glyph], vertical: bool) -> None:
    """The order in which glyphs are drawn says nothing of where: each must follow the last."""
    for last, glyph in pairwise(glyphs):
        em, right, down = _step(last, glyph)
        if vertical:
            follows = down > -MAX_STEP_BACK_EM * em or abs(right) > MAX_STEP_BACK_EM * em
        else:
            follows = (right > -0.1 * em and down > -em) or (
                down > MAX_STEP_BACK_EM * min(last.size_pt, glyph.size_pt)
            )
        if not follows:
            raise VerificationError("out_of_order", f"{glyph.char!r} is before {last.char!r}")


def _check_superscripts(matches: Sequence[_Match], glyphs: Sequence[Glyph]) -> None:
    """A superscript is drawn smaller, for its size, than the letter before it."""
    for last, match in pairwise(matches):
        if match.letter.style.superscript and not last.letter.style.superscript:
            before, raised = glyphs[last.glyph], glyphs[match.glyph]
            shrunk = raised.size_pt * last.letter.style.size_pt < (
                MAX_SUPERSCRIPT_SCALE * before.size_pt * match.letter.style.size_pt
            )
            if not shrunk and raised.origin[1] >= before.origin[1]:
                raise VerificationError("superscript_differs", f"{raised.char!r} is not raised")


def _with_won_signs(
    matches: Sequence[_Match], glyphs: Sequence[Glyph], whole: CellText
) -> tuple[list[_Match], CellText]:
    """Most Korean fonts draw a typed backslash as ₩, and a label says what shows."""
    chars, shown = list(whole.text), list(matches)
    for index, (letter, glyph) in enumerate(matches):
        if letter.char == "\\" and _is_shaped_as_won(glyphs[glyph]):
            chars[letter.offset] = "₩"
            shown[index] = _Match(letter._replace(char="₩"), glyph)
    return shown, whole._replace(text="".join(chars))


def _is_shaped_as_won(glyph: Glyph) -> bool:
    descends = glyph.box.y1 - glyph.origin[1] > MAX_WON_DESCENT_EM * glyph.size_pt
    return not descends and glyph.box.width > MIN_WON_ASPECT * glyph.box.height


def _cell_words(
    letters: Sequence[Letter], glyphs: Sequence[Glyph], vertical: bool
) -> list[tuple[str, Box]]:
    """Each letter has the glyph of the same index."""
    starts = [
        index
        for index, letter in enumerate(letters)
        if not index
        or letter.offset != letters[index - 1].offset + 1
        or not _adjoin(glyphs[index - 1], glyphs[index], vertical)
    ]
    text, boxes = "".join([letter.char for letter in letters]), [glyph.box for glyph in glyphs]
    return [(text[a:b], Box.around(boxes[a:b])) for a, b in pairwise([*starts, len(letters)])]


def _step(last: Glyph, glyph: Glyph) -> tuple[float, float, float]:
    """Return the larger of the two sizes, and how far the pen moved right and down."""
    (last_x, last_y), (x, y) = last.origin, glyph.origin
    return glyph.size_pt if glyph.size_pt > last.size_pt else last.size_pt, x - last_x, y - last_y


def _adjoin(last: Glyph, glyph: Glyph, vertical: bool) -> bool:
    em, right, down = _step(last, glyph)
    if vertical:
        return abs(right) < em and down > 0 and glyph.box.y0 - last.box.y1 < em
    return (
        abs(down) < MAX_BASELINE_SHIFT_EM * em
        and -MAX_STEP_BACK_EM * em < right < last.advance_pt + MAX_GAP_IN_WORD_EM * em
    )
