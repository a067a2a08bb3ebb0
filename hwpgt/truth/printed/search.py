"""Deciding which printed table is which.

1. Page hints say on which pages a table's own words are printed.
2. A table is followed from a first part over the sheets after it, which gives a continuation.
3. The search gives each table its best continuation. Tables that their text singles out come
   first, and the rest are fitted between them.
4. What looks like a table and is left over is an unmatched region.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from hwpgt.korean.folding import unsigned
from hwpgt.table import Box
from hwpgt.truth.printed.pages import PLACE_SLACK_PT, PrintedSheet, Window, is_same_place
from hwpgt.truth.printed.parts import Agreement, Opening, Part, Target, ancestors, least_height_pt

# 1. Page hints:
# A phrase is a hint if it is printed no more often than this: a title is in the contents too.
MAX_OCCURRENCES = 3
PHRASE_LETTERS = 16
MIN_PHRASE_LETTERS = 4
MAX_PHRASES = 24
# One phrase may lead only to a like table, if a page break or a changed letter spoils it here.
MAX_HINTS = 3
# How many pages before its first hint a table may start.
REACH_PAGES = 2
MAX_WORDS = 6
WORD_LETTERS = 6

# 2. Continuations:
# Below this share of agreeing letters, it is some other table.
MIN_SHARE = 0.6
# A picture or another table may take the page between two parts.
MAX_PAGES_AHEAD = 2
# A cell is taken to go on, with no letters left, only if it is short of this much height...
OWED_HEIGHT_PT = 3.0
# ...and ends this far down its page.
PAGE_FOOT_SHARE = 0.7

# 3. The search:
# A floating table may be printed a page away from its neighbours in the document.
DRIFT_PAGES = 1
NESTING_SLACK_PT = 1.0
# With this share of its letters in place, a table is not looked for any further.
SURE_SHARE = 0.9
# Nor is it after this many pages with something like it, so that the time stays linear.
MAX_NEAR_MISS_PAGES = 4

# 4. Unmatched regions:
TOUCH_SLACK_PT = 0.5
MAX_ROW_OVERHANG_PT = 10.0
# Fewer windows than this, with no table's text in them, are pictures and their captions.
MIN_GRID_WINDOWS = 3
MAX_CELL_SHARE = 0.4


# --- 1. Page hints


class _PageHints:
    def __init__(self, sheets: Sequence[PrintedSheet]) -> None:
        self._page_texts = texts = [unsigned(sheet.letters) for sheet in sheets]
        self._text = "".join(texts)
        self._page_ends = list(accumulate(map(len, texts)))

    def pages(self, target: Target) -> list[int]:
        """Return the pages where it may start, the likeliest first. A phrase may span cells."""
        text = unsigned("".join(target.letters))
        starts = islice(range(0, len(text), PHRASE_LETTERS), MAX_PHRASES)
        phrases = (text[start : start + PHRASE_LETTERS] for start in starts)
        found = (self._pages_with(each) for each in phrases if len(each) >= MIN_PHRASE_LETTERS)
        pages = [page for each in islice(filter(None, found), MAX_HINTS) for page in each]
        return [page - back for back in range(REACH_PAGES + 1) for page in pages]

    def plausible(self, target: Target, pages: Iterable[int]) -> Iterator[int]:
        """Yield those of the pages that have enough of its first words for it to start there."""
        own = (text for text, loose in zip(target.letters, target.loose, strict=True) if not loose)
        words = [
            text[:WORD_LETTERS] for text in islice(filter(None, map(unsigned, own)), MAX_WORDS)
        ]
        for page in pages:
            if 0 <= page < len(self._page_texts):
                # A page may have room for only the first row.
                near = "".join(self._page_texts[page : page + 2])
                if sum(word in near for word in words) >= len(words) // 2:
                    yield page

    def _pages_with(self, phrase: str) -> list[int]:
        pages: list[int] = []
        position = -1
        while (position := self._text.find(phrase, position + 1)) >= 0:
            if len(pages) == MAX_OCCURRENCES:
                return []
            pages.append(bisect_right(self._page_ends, position))
        return pages


# --- 2. Continuations


Finder = Callable[[Opening, PrintedSheet, float], Iterator[Part]]
"""A finder yields the places on a sheet where a part could be, at a scale."""


@dataclass(frozen=True)
class Continuation:
    """A table's parts, in order, as far as they could be followed."""

    parts: tuple[Part, ...]
    lost_letters: int = 0
    """This counts the letters of cut cells that no later part took up."""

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


def _follow(
    first: Part, sheets: Sequence[PrintedSheet], scale: float, find: Finder
) -> Continuation:
    if first.target.recurring:
        # What is in its place on the next page is the same header or footer again.
        return Continuation((first,), first.owed_letters())
    parts, lost_letters = [first], 0
    heights_pt: Counter[int] = Counter()
    while True:
        part = parts[-1]
        heights_pt.update({cell.slot.cell_index: cell.box_pt.height for cell in part.cells})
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
            return Continuation(tuple(parts), lost_letters)
        parts.append(further)


def _owes_height(part: Part, sheet: PrintedSheet, heights_pt: Counter[int], scale: float) -> bool:
    """Return whether blank lines, a picture or a nested table of the last row are still to come."""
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
    part: Part, sheets: Sequence[PrintedSheet], scale: float, find: Finder, may_be_blank: bool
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


# --- 3. The search


class Search:
    def __init__(
        self,
        targets: Sequence[Target],
        sheets: Sequence[PrintedSheet],
        scales: Sequence[float],
        finder: Finder,
    ) -> None:
        self._targets, self._sheets, self._scales, self._finder = targets, sheets, scales, finder
        self.continuations: dict[Target, Continuation] = {}
        self._taken: dict[tuple[int, int], list[Box]] = defaultdict(list)
        self._inside: dict[Target, Part] = {}
        self._twins = Counter(target.signature for target in targets)
        self._barren: dict[tuple[int, int], set[int]] = defaultdict(set)
        self._hints = _PageHints(sheets)

    def run(self) -> None:
        """Fill `continuations` with the tables that can be found."""
        # A lone cell looks like any cell of its width, so larger tables take theirs before it.
        for lone in (False, True):
            targets = [target for target in self._targets if (len(target.letters) == 1) == lone]
            self._place_by_hints(targets)
            self._fit_between(set(targets))

    def has_found_all(self) -> bool:
        found = self.continuations.values()
        return len(found) == len(self._targets) and all(each.complete for each in found)

    def scale_of(self, target: Target) -> float:
        return self._scales[target.section]

    def is_taken(self, page: int, box_pt: Box) -> bool:
        band = round(box_pt.y0)
        near = (box for y in range(band - 2, band + 3) for box in self._taken.get((page, y), ()))
        return any(is_same_place(box_pt, box) for box in near)

    def take(self, part: Part) -> None:
        for cell in part.cells:
            self._taken[part.page, round(cell.box_pt.y0)].append(cell.box_pt)

    def continuations_on(self, target: Target, page: int) -> Iterator[Continuation]:
        """Yield every way to read the table from that page on, through places not yet taken."""
        child = self._inside.get(target)
        for continuation in self._followed(target, page):
            if continuation.agreement.share >= MIN_SHARE and (
                not child or _holds(continuation, child)
            ):
                yield continuation

    def _followed(self, target: Target, page: int) -> Iterator[Continuation]:
        scale, unfinished = self.scale_of(target), []
        for first in self._free_parts(Opening(target), self._sheets[page], scale):
            if first.agreement.share >= MIN_SHARE and self._is_in_parent(first):
                if first.is_last:
                    yield _follow(first, self._sheets, scale, self._free_parts)
                else:
                    unfinished.append(first)
        for first in unfinished:
            # The page cannot have ended where another such table starts below.
            if any(_is_below(o.box_pt, first.box_pt) for o in unfinished if o.has_own_letters):
                yield Continuation((first,), first.owed_letters())
            else:
                yield _follow(first, self._sheets, scale, self._free_parts)

    def _place_by_hints(self, targets: Sequence[Target]) -> None:
        """Lists that differ by a few digits fit each other's places, so the closest goes first."""
        near: dict[Target, float] = {}
        for target in targets:
            if self._twins[target.signature] == 1 and not target.recurring:
                continuation = self._best(target, [])
                if continuation and self._is_flawless(continuation):
                    self._accept(target, continuation)
                elif continuation and self._is_nearly_flawless(continuation):
                    near[target] = continuation.agreement.share
        for target in sorted(near, key=near.__getitem__, reverse=True):
            continuation = self._best(target, [])
            if continuation and self._is_nearly_flawless(continuation):
                self._accept(target, continuation)

    def _fit_between(self, wanted: set[Target]) -> None:
        last_pages, page = [], len(self._sheets) - 1
        for target in reversed(self._targets):
            last_pages.append(page)
            if target in self.continuations and not target.recurring:
                page = self.continuations[target].parts[0].page
        page = 0
        for target, last_page in zip(self._targets, reversed(last_pages), strict=True):
            if target in wanted and target not in self.continuations:
                low, high = sorted((page, len(self._sheets) if target.recurring else last_page))
                pages = [*range(low, high + 1 + DRIFT_PAGES), *range(low - DRIFT_PAGES, low)]
                if continuation := self._best(target, pages):
                    self._accept(target, continuation)
            if target in self.continuations and not target.recurring and not target.parent:
                page = self.continuations[target].parts[0].page

    def _best(self, target: Target, pages: Sequence[int]) -> Continuation | None:
        """Return the first continuation that agrees in full, or else the one that agrees most.

        The hinted pages are tried after those given.
        """
        best, hinted, near_misses = None, self._hints.pages(target), set[int]()
        # What one twin did not find on a page, the next will not, unless nesting ties it down.
        is_free = not target.parent and target not in self._inside
        barren = self._barren[target.signature, target.section] if is_free else set()
        worthwhile = (
            page
            for page in dict.fromkeys((*pages, *hinted))
            if page not in barren and (page in hinted or len(near_misses) < MAX_NEAR_MISS_PAGES)
        )
        for page in self._hints.plausible(target, worthwhile):
            is_far = best and _is_sure(best) and abs(page - best.parts[0].page) > DRIFT_PAGES
            if is_far and page not in hinted:
                continue
            continuations = self.continuations_on(target, page)
            for continuation in continuations:
                if self._is_flawless(continuation):
                    others = continuations if self._twins[target.signature] > 1 else ()
                    return _uppermost(continuation, filter(self._is_flawless, others))
                near_misses.add(page)
                if not best or _merit(continuation) > _merit(best):
                    best = continuation
            if page not in near_misses:
                barren.add(page)
        return best

    def _is_flawless(self, continuation: Continuation) -> bool:
        return continuation.exact and self._is_nearly_flawless(continuation)

    def _is_nearly_flawless(self, continuation: Continuation) -> bool:
        """Nearly all of it is there, and it is not merely a piece of a larger table."""
        return _is_sure(continuation) and not any(
            unmatched_neighbours(part, self._sheets[part.page], self.is_taken)
            for part in continuation.parts
        )

    def _free_parts(self, opening: Opening, sheet: PrintedSheet, scale: float) -> Iterator[Part]:
        for part in self._finder(opening, sheet, scale):
            if not any(self.is_taken(part.page, cell.box_pt) for cell in part.cells):
                yield part

    def _is_in_parent(self, part: Part) -> bool:
        if not (parent := part.target.parent):
            return True
        if (around := self.continuations.get(parent)) and around.complete:
            return _holds(around, part)
        # If its parent is not in the print, it must not take the place of its twin in another.
        own = set(ancestors(part.target))
        return self._twins[part.target.signature] == 1 or not any(
            _holds(other, part) for target, other in self.continuations.items() if target not in own
        )

    def _accept(self, target: Target, continuation: Continuation) -> None:
        self.continuations[target] = continuation
        for part in continuation.parts:
            self.take(part)
        for ancestor in ancestors(target):
            self._inside.setdefault(ancestor, continuation.parts[0])


def _uppermost(first: Continuation, others: Iterable[Continuation]) -> Continuation:
    """Columns are painted in order, but floating tables in the order of their layers."""
    box = first.parts[0].box_pt
    in_column = (t for t in others if box.x0 < t.parts[0].box_pt.centre[0] < box.x1)
    return min([first, *in_column], key=lambda continuation: continuation.parts[0].box_pt.y0)


def _is_below(lower: Box, upper: Box) -> bool:
    return lower.y0 >= upper.y1 and upper.x0 < lower.centre[0] < upper.x1


def _is_sure(continuation: Continuation) -> bool:
    return continuation.complete and continuation.agreement.share >= SURE_SHARE


def _merit(continuation: Continuation) -> float:
    return continuation.agreement.shared - continuation.agreement.differing


def _holds(outer: Continuation, inner: Part) -> bool:
    return any(
        part.page == inner.page
        and part.box_pt.grown(NESTING_SLACK_PT).holds(inner.box_pt.x0, inner.box_pt.y0)
        for part in outer.parts
    )


# --- 4. Unmatched regions


IsTaken = Callable[[int, Box], bool]


class Region(NamedTuple):
    page: int
    box_pt: Box


def unmatched_neighbours(part: Part, sheet: PrintedSheet, is_taken: IsTaken) -> list[Box]:
    """Return printed cells that belong with the part, such as a row that the document has lost."""
    own = {position for cell in part.cells for position in sheet.windows_at(cell.box_pt)}
    # A picture may hang out of its cell, but a further cell lies wholly outside the part.
    inside = part.box_pt.grown(-PLACE_SLACK_PT)
    room = part.box_pt.grown(TOUCH_SLACK_PT)
    return [
        box
        for grid in sheet.grids
        if not own.isdisjoint(grid)
        for box in (sheet.windows[position].box_pt for position in grid)
        if not is_taken(sheet.number, box) and not room.holds(*box.centre)
        if not box.clipped(inside).area
        # A title's box may share a corner with the table, but a row of it is no wider than it.
        if not box.x0 + PLACE_SLACK_PT < part.box_pt.x1 < box.x1 - MAX_ROW_OVERHANG_PT
    ]


def unmatched_regions(
    sheets: Sequence[PrintedSheet], is_taken: IsTaken, missing: Sequence[Target]
) -> Iterator[tuple[Region, Target | None]]:
    """Yield each unclaimed grid, with the missing table, if any, that it seems a version of."""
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
