"""Pairing a cell's letters with the glyphs drawn in its box."""

from collections.abc import Sequence
from typing import NamedTuple

from hwpgt.truth.colors import look_alike, rgb
from hwpgt.truth.failure import VerificationError
from hwpgt.truth.letters import Letter
from hwpgt.truth.pdf_page import Glyph
from hwpgt.truth.spelling import folding_for, prints_as

EXCERPT_LETTERS = 12


class Match(NamedTuple):
    letter: Letter
    glyph: int
    """An index into the cell's glyphs."""


def match_exactly(
    letters: Sequence[Letter], hideable: Sequence[bool], glyphs: Sequence[Glyph]
) -> list[Match]:
    """Every glyph is the next letter, and only a hideable letter or a symbol has no glyph."""
    matches: list[Match] = []
    for position, (letter, may_hide) in enumerate(zip(letters, hideable, strict=True)):
        index = len(matches)
        if index < len(glyphs) and _is_print_of(letter, glyphs[index], may_hide):
            matches.append(Match(letter, index))
        elif not may_hide:
            raise _differs(letters[position:], glyphs[index:])
    if len(matches) < len(glyphs):
        raise _differs((), glyphs[len(matches) :])
    return matches


def match_among_others(
    letters: Sequence[Letter], glyphs: Sequence[Glyph], text: str
) -> list[Match]:
    """For a cell that also holds objects, whose glyphs lie between stretches of its own."""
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
    matches: list[Match] = []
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
        matches += [Match(letters[done + step], found + step) for step in range(length)]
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
