"""Where a paragraph's lines start: as Hancom stored them, or worked out if those are stale."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from hwpgt.hwp.document import StoredLine
from hwpgt.render.letters import Letter
from hwpgt.render.pieces import SLACK_PT, Piece

# Widths of Hancom's fonts are estimates, so a stored line may look this much too long.
MAX_OVERRUN = 1.25
_MIN_HEIGHT_SHARE = 0.6
_NEVER_STARTS_LINE = frozenset(".,:;!?)]}%’”」』〉》】·")
_NEVER_ENDS_LINE = frozenset("([{‘“「『〈《【")


class Inline(NamedTuple):
    """An object that sits in a line like a character."""

    piece: Piece | None
    """None holds the place of an object that is printed elsewhere."""
    char: str = "\ufffc"
    spacing_pt: float = 0.0

    @property
    def advance_pt(self) -> float:
        return self.piece.width_pt if self.piece else 0.0

    @property
    def line_height_pt(self) -> float:
        return self.piece.height_pt if self.piece else 0.0


Unit = Letter | Inline


def without_trailing_space(units: Sequence[Unit]) -> Sequence[Unit]:
    end = len(units)
    while end and (units[end - 1].char.isspace() or not units[end - 1].advance_pt):
        end -= 1
    return units[:end]


def stored_lines_fit(units: Sequence[Unit], lines: Sequence[StoredLine], width_pt: float) -> bool:
    """Programs that edit the text often leave the old lines behind."""
    bounds = [line.start for line in lines] + [len(units)]
    if not lines or bounds[0] != 0 or bounds != sorted(bounds):
        return False
    for line, (start, end) in zip(lines, pairwise(bounds), strict=True):
        shown = without_trailing_space(units[start:end])
        letters = [unit for unit in shown if isinstance(unit, Letter)]
        if not letters:
            continue
        room = min(line.width_pt, width_pt - line.left_pt)
        too_long = len(letters) > 1 and sum(u.advance_pt for u in letters) > room * MAX_OVERRUN
        too_low = line.height_pt < _MIN_HEIGHT_SHARE * max(u.line_height_pt for u in letters)
        if too_long or too_low or any(unit.char == "\n" for unit in letters):
            return False
    return True


def break_lines(
    units: Sequence[Unit], width_of_line: Callable[[int], float], hangul_anywhere: bool
) -> list[int]:
    """The start of each line, filled greedily."""
    starts = [0]
    used = 0.0
    last_chance = 0
    for index, unit in enumerate(units):
        if index and _may_break(units[index - 1], unit, hangul_anywhere):
            last_chance = index
        end = used + unit.advance_pt - unit.spacing_pt
        overflows = end > width_of_line(len(starts) - 1) + SLACK_PT
        if overflows and used and unit.advance_pt and not unit.char.isspace():
            starts.append(last_chance if last_chance > starts[-1] else index)
            used = sum(earlier.advance_pt for earlier in units[starts[-1] : index])
        used += unit.advance_pt
        if unit.char == "\n":
            starts.append(index + 1)
            used = 0.0
    return starts


def _may_break(before: Unit, after: Unit, hangul_anywhere: bool) -> bool:
    if after.char.isspace() or after.char in _NEVER_STARTS_LINE or before.char in _NEVER_ENDS_LINE:
        return False
    if before.char.isspace() or isinstance(before, Inline) or isinstance(after, Inline):
        return True
    return hangul_anywhere and not (before.char.isascii() and after.char.isascii())
