"""Column widths and row heights, as an author would drag them. Glyph widths are estimates."""

import unicodedata
from collections.abc import Callable, Sequence
from math import ceil

from hwpgt.synth.papers.look import Look
from hwpgt.synth.papers.sheet import OUTSIDE_RULES, Entry

Placed = Sequence[tuple[int, int, Entry]]

WIDE_EM, CAPITAL_EM, LETTER_EM, SPACE_EM, STOP_EM = 1.0, 0.75, 0.62, 0.5, 0.38
NOTE_SCALE = 0.7
ASIDE_SCALE = 0.85
NARROWEST_EM = 2.0
PROSE_EM = (6.0, 24.0)
"""The least that wrapping text needs, and the most it asks for."""
CORNER_EM = 3.0
"""Keeps a corner's two lines clear of its diagonal."""


class TooWideError(ValueError):
    """The text that must not wrap does not fit."""


def text_width_em(text: str) -> float:
    return sum(map(_glyph_width_em, text))


def _glyph_width_em(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WFA" or character in "%@":
        return WIDE_EM
    if character in ".,:()":
        return STOP_EM
    return SPACE_EM if character == " " else CAPITAL_EM if character.isupper() else LETTER_EM


def _em_pt(look: Look) -> float:
    return look.size_pt * look.width * (1 + look.spacing)


def _needs_pt(entry: Entry, look: Look) -> tuple[float, float]:
    """The least and the most width that the entry can use."""
    whole = max(map(text_width_em, entry.text.split("\n")))
    longest_word = max(map(text_width_em, entry.text.split()), default=0.0)
    if entry.role in ("prose", "prompt", "section", *OUTSIDE_RULES):
        least, most = (min(whole, limit) for limit in PROSE_EM)
    elif entry.role == "corner":
        least = most = 2 * whole + CORNER_EM
    else:
        least, most = whole if entry.role in ("number", "item") else longest_word, whole
    note = NOTE_SCALE * text_width_em(entry.note)
    if entry.role != "prose":
        note += ASIDE_SCALE * text_width_em(entry.aside)
    margins_pt = look.margins.left + look.margins.right
    least_pt, most_pt = (max(em + note, NARROWEST_EM) * _em_pt(look) for em in (least, most))
    if entry.inner:
        least_pt = max(least_pt, entry.inner.placement.width_pt)
    return least_pt + margins_pt, max(least_pt, most_pt) + margins_pt


def _spread(count: int, needs: Sequence[tuple[int, int, float]]) -> list[float]:
    """Sizes that meet each (start, span, size). What spans lack is shared out equally."""
    sizes = [0.0] * count
    for start, span, size in sorted(needs, key=lambda need: need[1]):
        lack = max(size - sum(sizes[start : start + span]), 0.0)
        sizes[start : start + span] = [held + lack / span for held in sizes[start : start + span]]
    return sizes


def column_widths_pt(placed: Placed, look: Look, width_pt: float) -> list[float]:
    n_cols = max(col + entry.col_span for _, col, entry in placed)
    needs = [(col, entry.col_span, _needs_pt(entry, look)) for _, col, entry in placed]

    def widths(choose: Callable[[tuple[float, float]], float]) -> list[float]:
        return _spread(n_cols, [(col, span, choose(need)) for col, span, need in needs])

    least = widths(min)
    most = list(map(max, least, widths(max)))
    if sum(least) > width_pt:
        raise TooWideError(f"the table needs {sum(least):.0f} pt and has {width_pt:.0f}")
    if sum(most) <= width_pt:
        return [width + (width_pt - sum(most)) / n_cols for width in most]
    granted = (width_pt - sum(least)) / (sum(most) - sum(least))
    return [low + granted * (high - low) for low, high in zip(least, most, strict=True)]


def row_heights_pt(placed: Placed, look: Look, widths_pt: Sequence[float]) -> list[float]:
    def height_pt(col: int, entry: Entry) -> float:
        room_pt = sum(widths_pt[col : col + entry.col_span]) - look.margins.left
        room_em = (room_pt - look.margins.right) / _em_pt(look)
        # Rounded first, so that a column made for its text is not a hair too narrow for it.
        fills = (round(text_width_em(line) / room_em, 2) for line in entry.text.split("\n"))
        n_lines = sum(max(ceil(fill), 1) for fill in fills)
        text_pt = look.size_pt * (1 + (n_lines - 1) * look.line_spacing / 100)
        inner_pt = entry.inner.placement.height_pt + look.size_pt / 2 if entry.inner else 0.0
        return text_pt + inner_pt + look.margins.top + look.margins.bottom + look.row_padding_pt

    n_rows = max(row + entry.row_span for row, _, entry in placed)
    needs = [(row, entry.row_span, height_pt(col, entry)) for row, col, entry in placed]
    return _spread(n_rows, needs)
