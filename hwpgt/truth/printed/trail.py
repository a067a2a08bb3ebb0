"""Following a table from its first part over the pages after it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hwpgt.truth.printed.heights import least_height_pt
from hwpgt.truth.printed.parts import Agreement, Opening, Part
from hwpgt.truth.printed.sheets import Sheet

# Below this share of agreeing letters, it is some other table.
MIN_SHARE = 0.6
# A picture or another table may take the page between two parts.
MAX_PAGES_AHEAD = 2
# A cell is taken to go on, with no letters left, only if it is short of this much height...
OWED_HEIGHT_PT = 3.0
# ...and ends this far down its page.
PAGE_FOOT_SHARE = 0.7

Finder = Callable[[Opening, Sheet, float], Iterator[Part]]
"""The places on a sheet where a part could be, at a scale."""


@dataclass(frozen=True)
class Trail:
    """A table's parts, in order, as far as they could be followed."""

    parts: tuple[Part, ...]
    lost_letters: int = 0
    """Those of cut cells that no later part took up."""

    @property
    def complete(self) -> bool:
        last = self.parts[-1]
        return last.next_index == len(last.target.table.cells)

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(
            sum(part.agreement.shared for part in self.parts),
            sum(part.agreement.differing for part in self.parts) + self.lost_letters,
        )

    @property
    def exact(self) -> bool:
        return self.complete and not self.agreement.differing


def follow(first: Part, sheets: Sequence[Sheet], scale: float, find: Finder) -> Trail:
    parts, lost_letters = [first], 0
    heights_pt: Counter[int] = Counter()
    while True:
        part = parts[-1]
        heights_pt.update({spot.slot.cell: spot.box_pt.height for spot in part.spots})
        owes_height = _owes_height(part, sheets[part.page], heights_pt, scale)
        further = None
        if not part.is_last:
            further = _next_part(part, sheets, scale, find, owes_height)
        elif owes_height:
            further = _next_part(part, sheets[: part.page + 2], scale, find, owes_height)
            if further and not further.is_blank:
                further = None
        lost_letters += part.owed_letters(further)
        if not further:
            return Trail(tuple(parts), lost_letters)
        parts.append(further)


def _owes_height(part: Part, sheet: Sheet, heights_pt: Counter[int], scale: float) -> bool:
    """Whether blank lines, a picture or a nested table of the last row are still to come."""
    table = part.target.table
    return (
        table.page_break == "inside_cells"
        and part.box_pt.y1 > PAGE_FOOT_SHARE * sheet.box_pt.height
        and any(
            least_height_pt(table.cells[index]) * scale > heights_pt[index] + OWED_HEIGHT_PT
            for index in part.lowest
        )
    )


def _next_part(
    part: Part, sheets: Sequence[Sheet], scale: float, find: Finder, may_be_blank: bool
) -> Part | None:
    def merit(further: Part) -> float:
        shared, differing = further.agreement
        return shared - differing - part.owed_letters(further)

    for sheet in sheets[part.page : part.page + MAX_PAGES_AHEAD + 1]:
        candidates = [
            further
            for opening in part.openings()
            for further in find(opening, sheet, scale)
            # On its own sheet a table goes on in the next column, or the page beside it.
            if sheet.number > part.page or _is_beside(part, further)
            if sheet.box_pt.holds(*further.box_pt.centre)
            if further.agreement.share >= MIN_SHARE
            if _advances(part, further) or (may_be_blank and further.is_blank)
        ]
        if candidates:
            return max(candidates, key=merit)
    return None


def _is_beside(part: Part, further: Part) -> bool:
    return further.box_pt.x0 > part.box_pt.x1


def _advances(part: Part, further: Part) -> bool:
    return further.next_index > part.next_index or further.owed_letters() < part.owed_letters()
