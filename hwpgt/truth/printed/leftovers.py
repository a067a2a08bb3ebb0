"""What looks like a table in the print, but is no table's part."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hwpgt.table import Box
from hwpgt.truth.printed.parts import Part
from hwpgt.truth.printed.sheets import Sheet, Window
from hwpgt.truth.printed.spelling import unsigned
from hwpgt.truth.printed.targets import Target

TOUCH_SLACK_PT = 0.5
# Fewer windows than this, with no table's text in them, are pictures and their captions.
MIN_GRID_WINDOWS = 3
MAX_CELL_SHARE = 0.4

IsTaken = Callable[[int, Box], bool]


class Region(NamedTuple):
    page: int
    box_pt: Box


def stray_neighbours(part: Part, sheet: Sheet, is_taken: IsTaken) -> list[Box]:
    """Printed cells that belong with the part, such as a row that the document has since lost."""
    own = {spot.box_pt for spot in part.spots}
    room = part.box_pt.grown(TOUCH_SLACK_PT)
    return [
        box
        for grid in sheet.grids
        if not own.isdisjoint(boxes := [sheet.windows[position].box_pt for position in grid])
        for box in boxes
        if not is_taken(sheet.number, box) and not room.holds(*box.centre)
    ]


def stray_grids(
    sheets: Sequence[Sheet], is_taken: IsTaken, missing: Sequence[Target]
) -> Iterator[tuple[Region, Target | None]]:
    """Each unclaimed grid, and the missing table, if any, that it seems to be a version of."""
    by_text: dict[str, list[Target]] = defaultdict(list)
    by_size: dict[int, Target] = {}
    for target in missing:
        by_size.setdefault(len(target.letters), target)
        for letters in dict.fromkeys(filter(None, map(unsigned, target.letters))):
            by_text[letters].append(target)
    for sheet in sheets:
        for grid in sheet.grids:
            windows = [sheet.windows[position] for position in grid]
            if any(is_taken(sheet.number, window.box_pt) for window in windows):
                continue
            region = Region(sheet.number, Box.around(window.box_pt for window in windows))
            likeliest = _most_alike(windows, by_text)
            # The clips round the two pages of a sheet touch each other too.
            is_small = all(w.box_pt.area < MAX_CELL_SHARE * sheet.box_pt.area for w in windows)
            if likeliest or (len(windows) >= MIN_GRID_WINDOWS and is_small):
                yield region, likeliest or by_size.get(len(windows))


def _most_alike(windows: Sequence[Window], by_text: dict[str, list[Target]]) -> Target | None:
    votes: Counter[Target] = Counter()
    for letters in dict.fromkeys(unsigned(window.letters) for window in windows):
        owners = by_text.get(letters, [])
        if owners:
            votes[owners[0]] += len(letters) // len(owners) + 1
    return votes.most_common(1)[0][0] if votes else None
