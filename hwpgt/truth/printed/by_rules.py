"""Reading a part of a table off rules and text, where the print has no cell windows.

Nothing in such a print states a cell's box, so a part is offered only if the page bears it out.
"""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from hwpgt.truth.printed.corners import Corner, corners_by_rules, corners_by_text
from hwpgt.truth.printed.heights import content_height_pt
from hwpgt.truth.printed.parts import Opening, Part
from hwpgt.truth.printed.row_walk import SLACK_PT, RowWalk
from hwpgt.truth.printed.sheets import Sheet

# A table goes on no further down a page than this, and with this share of its letters in place.
PAGE_HEAD_SHARE = 0.3
MIN_CONTINUED_SHARE = 0.85


def ruled_parts(opening: Opening, sheet: Sheet, scale: float) -> Iterator[Part]:
    def fits(corner: Corner) -> bool:
        return opening.is_first or corner.y_pt < PAGE_HEAD_SHARE * sheet.box_pt.height

    found_exactly = False
    for corner in filter(fits, corners_by_rules(opening, sheet, scale)):
        if part := _supported(RowWalk(opening, sheet, scale, corner), opening):
            found_exactly = found_exactly or (part.has_own_letters and not part.agreement.differing)
            yield part
    for corner in () if found_exactly else filter(fits, corners_by_text(opening, sheet, scale)):
        if shifts := RowWalk(opening, sheet, scale, corner).shifts_pt().values():
            # Leading spaces move one cell's text, but not most cells'.
            moved = Corner(corner.x_pt + median(dx for dx, _ in shifts), corner.y_pt)
            walk = RowWalk(opening, sheet, scale, moved)
            if _columns_are_borne_out(walk) and (part := _supported(walk, opening)):
                yield part


def _supported(walk: RowWalk, opening: Opening) -> Part | None:
    if not walk.spots or not walk.is_whole:
        return None
    part = walk.part()
    if not opening.is_first and part.agreement.share < MIN_CONTINUED_SHARE:
        return None
    # Any rules would do for the start of a table, if no text and no height had to agree.
    if opening.is_first and not part.has_own_letters and not _is_as_stored(walk, part):
        return None
    return part if _rows_are_borne_out(walk, part) else None


def _is_as_stored(walk: RowWalk, part: Part) -> bool:
    return part.is_last and all(abs(miss) <= SLACK_PT for miss in walk.misses_pt.values())


def _columns_are_borne_out(walk: RowWalk) -> bool:
    fits = [abs(dx) <= SLACK_PT for dx, _ in walk.shifts_pt().values()]
    return walk.has_sides or 2 * sum(fits) > len(fits)


def _rows_are_borne_out(walk: RowWalk, part: Part) -> bool:
    """An edge with no rule needs text set against it, or rows that add up between two marks."""
    edges, marked = sorted(walk.ys_pt), set(walk.misses_pt)
    if marked.issuperset(edges):
        return True
    for slot, (_, dy) in walk.shifts_pt().items():
        if abs(dy) <= SLACK_PT:
            marked.update((slot.top, slot.bottom))
    marks = [place for place, edge in enumerate(edges) if edge in marked]
    if not marks:
        return False
    adds_up = all(
        lower == upper + 1 or abs(walk.misses_pt.get(edges[lower], 0)) <= SLACK_PT
        for upper, lower in pairwise(marks)
    )
    # Past the outermost marks, only heights that Hancom itself laid out are trusted.
    return adds_up and all(
        not printed or content_height_pt(part.target.table.cells[slot.cell])
        for slot, _, printed in part.spots
        if not edges[marks[0]] <= slot.top < edges[marks[-1]]
    )
