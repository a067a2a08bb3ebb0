"""A cell's words, from its letters and their glyphs."""

from collections.abc import Sequence
from itertools import pairwise

from hwpgt.table import Box
from hwpgt.truth.cell_reading import Match
from hwpgt.truth.failure import VerificationError
from hwpgt.truth.pdf_page import Glyph

# Superscripts, subscripts and raised runs stay within this of their line's baseline.
MAX_BASELINE_SHIFT_EM = 0.7
# Letters spread further than this, as distributed alignment spreads them, are words of their own.
MAX_GAP_IN_WORD_EM = 0.7
MAX_STEP_BACK_EM = 0.5
MAX_SUPERSCRIPT_SCALE = 0.9


def cell_words(
    matches: Sequence[Match], glyphs: Sequence[Glyph], vertical: bool
) -> list[tuple[str, Box]]:
    words: list[list[Match]] = []
    for match in matches:
        last = words[-1][-1] if words else None
        if (
            last
            and match.letter.offset == last.letter.offset + 1
            and _adjoin(glyphs[last.glyph], glyphs[match.glyph], vertical)
        ):
            words[-1].append(match)
        else:
            words.append([match])
    return [
        ("".join(m.letter.char for m in word), Box.around(glyphs[m.glyph].box for m in word))
        for word in words
    ]


def _adjoin(last: Glyph, glyph: Glyph, vertical: bool) -> bool:
    em = max(last.size_pt, glyph.size_pt)
    right, down = glyph.origin[0] - last.origin[0], glyph.origin[1] - last.origin[1]
    if vertical:
        return abs(right) < em and down > 0 and glyph.box.y0 - last.box.y1 < em
    return (
        abs(down) < MAX_BASELINE_SHIFT_EM * em
        and -MAX_STEP_BACK_EM * em < right < last.advance_pt + MAX_GAP_IN_WORD_EM * em
    )


def check_reading_order(matches: Sequence[Match], glyphs: Sequence[Glyph], vertical: bool) -> None:
    """The order in which glyphs are drawn says nothing of where: each must follow the last."""
    for last, glyph in pairwise(glyphs[match.glyph] for match in matches):
        em = max(last.size_pt, glyph.size_pt)
        right, down = glyph.origin[0] - last.origin[0], glyph.origin[1] - last.origin[1]
        if vertical:
            follows = down > -MAX_STEP_BACK_EM * em or abs(right) > MAX_STEP_BACK_EM * em
        else:
            next_line = down > MAX_STEP_BACK_EM * min(last.size_pt, glyph.size_pt)
            follows = next_line or (right > -0.1 * em and down > -em)
        if not follows:
            raise VerificationError("out_of_order", f"{glyph.char!r} is before {last.char!r}")


def check_superscripts(matches: Sequence[Match], glyphs: Sequence[Glyph]) -> None:
    """A superscript is drawn smaller, for its size, than the letter before it."""
    for last, match in pairwise(matches):
        if match.letter.style.superscript and not last.letter.style.superscript:
            before, raised = glyphs[last.glyph], glyphs[match.glyph]
            shrunk = raised.size_pt * last.letter.style.size_pt < (
                MAX_SUPERSCRIPT_SCALE * before.size_pt * match.letter.style.size_pt
            )
            if not shrunk and raised.origin[1] >= before.origin[1]:
                raise VerificationError("superscript_differs", f"{raised.char!r} is not raised")
