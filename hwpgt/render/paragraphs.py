"""A paragraph to its lines."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from hwpgt.hwp.document import Paragraph, StoredLine
from hwpgt.hwp.styles import ParagraphStyle
from hwpgt.render.breaking import Unit, break_lines, stored_lines_fit
from hwpgt.render.letters import Letter
from hwpgt.render.lines import Line, Slot, set_line
from hwpgt.render.spans import ASCENT

MIN_LINE_WIDTH_PT = 14.4
"""Hancom never makes a line narrower."""


class SpacedLine(NamedTuple):
    line: Line
    spacing_pt: float
    letters: int
    beside_previous: bool = False
    """The same line goes on at the other side of a picture."""


def paragraph_lines(
    paragraph: Paragraph,
    marker: Sequence[Unit],
    units: Sequence[Unit],
    width_pt: float,
    one_line: bool = False,
) -> list[SpacedLine]:
    """`units` has one entry for each position that the paragraph's stored lines count."""
    style = paragraph.style
    marker_pt = sum(unit.advance_pt for unit in marker)
    indents = (max(style.indent_pt, 0.0), max(-style.indent_pt, 0.0) + marker_pt)
    everything = [*marker, *units]
    stored: Sequence[StoredLine | None] = paragraph.lines
    if stored_lines_fit(units, paragraph.lines, float("inf") if one_line else width_pt):
        starts = [0] + [line.start + len(marker) for line in paragraph.lines[1:]]
    else:
        room = float("inf") if one_line else width_pt - style.margins.left - style.margins.right
        starts = break_lines(
            everything,
            lambda number: max(room - indents[number > 0], MIN_LINE_WIDTH_PT),
            style.break_hangul_anywhere,
        )
        stored = [None] * len(starts)

    lines = []
    for number, (start, end) in enumerate(pairwise([*starts, len(everything)])):
        part, kept = everything[start:end], stored[number]
        left, right = _sides(style, kept, indents[number > 0], width_pt)
        height, anchor, spacing = _heights(paragraph, part, kept)
        slot = Slot(left, right - left, height, anchor)
        line = set_line(part, slot, style, last=number == len(starts) - 1)
        letters = sum(isinstance(unit, Letter) and not unit.char.isspace() for unit in part)
        before = stored[number - 1] if number else None
        beside = bool(
            kept and before and kept.top_pt == before.top_pt and kept.left_pt > before.left_pt
        )
        lines.append(SpacedLine(line, spacing, letters, beside))
    return lines


def _sides(
    style: ParagraphStyle, stored: StoredLine | None, indent_pt: float, width_pt: float
) -> tuple[float, float]:
    left, right = style.margins.left, width_pt - style.margins.right
    if stored and stored.width_pt > 0:
        left, right = stored.left_pt, stored.left_pt + stored.width_pt
    least = min(MIN_LINE_WIDTH_PT, width_pt)
    right = max(min(right, width_pt), least)
    return min(max(left + indent_pt, 0.0), right - least), right


def _heights(
    paragraph: Paragraph, units: Sequence[Unit], stored: StoredLine | None
) -> tuple[float, float, float]:
    """A line's height, its slot's anchor and the space below it."""
    sizes = [unit.line_height_pt for unit in units if isinstance(unit, Letter)]
    tallest_object = max((u.line_height_pt for u in units if not isinstance(u, Letter)), default=0)
    size = max(sizes, default=paragraph.end_style.size_pt)
    if stored and stored.height_pt > 0:
        # The stored baseline is at the top, middle or bottom if the paragraph aligns there.
        anchor = min(max(stored.baseline_pt / stored.height_pt, 0.0), 1.0)
        return max(stored.height_pt, tallest_object), anchor, stored.spacing_pt
    height = max(size, tallest_object)
    value = paragraph.style.line_spacing
    spacing = {
        "percent": size * (value / 100 - 1),
        "fixed": value - size,
        "between": value,
        "at_least": max(value - height, 0.0),
    }[paragraph.style.line_spacing_kind]
    return height, ASCENT, spacing
