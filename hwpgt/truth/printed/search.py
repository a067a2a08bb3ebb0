"""Deciding which printed table is which."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hwpgt.table import Box
from hwpgt.truth.printed.clues import Clues
from hwpgt.truth.printed.leftovers import stray_neighbours
from hwpgt.truth.printed.parts import Opening, Part
from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.targets import Target, ancestors
from hwpgt.truth.printed.trail import MIN_SHARE, Finder, Trail, follow

# A floating table may be printed a page away from its neighbours in the document.
DRIFT_PAGES = 1
NESTING_SLACK_PT = 1.0
# With this share of its letters in place, a table is not looked for any further.
SURE_SHARE = 0.9
# Nor is it after this many pages with something like it, so that the time stays linear.
MAX_NEAR_MISS_PAGES = 4


class Search:
    def __init__(
        self,
        targets: Sequence[Target],
        sheets: Sequence[Sheet],
        scales: Sequence[float],
        finder: Finder,
    ) -> None:
        self._targets, self._sheets, self._scales, self._finder = targets, sheets, scales, finder
        self.trails: dict[Target, Trail] = {}
        self._taken: set[tuple[int, ...]] = set()
        self._inside: dict[Target, Part] = {}
        self._twins = Counter(target.signature for target in targets)
        self._barren: dict[tuple[int, int], set[int]] = defaultdict(set)
        self._clues = Clues(sheets)

    def run(self) -> None:
        """Tables that their text singles out come first, and the rest are fitted between them."""
        # A lone cell looks like any cell of its width, so larger tables take theirs before it.
        for lone in (False, True):
            targets = [target for target in self._targets if (len(target.letters) == 1) == lone]
            for target in targets:
                if self._twins[target.signature] == 1 and not target.recurring:
                    trail = self._best(target, [])
                    if trail and self._is_flawless(trail):
                        self._accept(target, trail)
            self._fit_between(set(targets))

    def scale_of(self, target: Target) -> float:
        return self._scales[target.section]

    def is_taken(self, page: int, box_pt: Box) -> bool:
        return _place(page, box_pt) in self._taken

    def take(self, part: Part) -> None:
        self._taken.update(_place(part.page, spot.box_pt) for spot in part.spots)

    def trails_on(self, target: Target, page: int) -> Iterator[Trail]:
        """Every way to read the table from that page on, through places not yet taken."""
        child = self._inside.get(target)
        for trail in self._followed(target, page):
            if trail.agreement.share >= MIN_SHARE and (not child or _holds(trail, child)):
                yield trail

    def _followed(self, target: Target, page: int) -> Iterator[Trail]:
        scale, unfinished = self.scale_of(target), []
        for first in self._free_parts(Opening(target), self._sheets[page], scale):
            if first.agreement.share >= MIN_SHARE and self._is_in_parent(first):
                if first.is_last:
                    yield follow(first, self._sheets, scale, self._free_parts)
                else:
                    unfinished.append(first)
        for first in unfinished:
            # The page cannot have ended where another such table starts below.
            if any(_is_below(o.box_pt, first.box_pt) for o in unfinished if o.has_own_letters):
                yield Trail((first,), first.owed_letters())
            else:
                yield follow(first, self._sheets, scale, self._free_parts)

    def _fit_between(self, wanted: set[Target]) -> None:
        last_pages, page = [], len(self._sheets) - 1
        for target in reversed(self._targets):
            last_pages.append(page)
            if target in self.trails and not target.recurring:
                page = self.trails[target].parts[0].page
        page = 0
        for target, last_page in zip(self._targets, reversed(last_pages), strict=True):
            if target in wanted and target not in self.trails:
                low, high = sorted((page, len(self._sheets) if target.recurring else last_page))
                pages = [*range(low, high + 1 + DRIFT_PAGES), *range(low - DRIFT_PAGES, low)]
                if trail := self._best(target, pages):
                    self._accept(target, trail)
            if target in self.trails and not target.recurring and not target.parent:
                page = self.trails[target].parts[0].page

    def _best(self, target: Target, pages: Sequence[int]) -> Trail | None:
        """The first that agrees in full, or else the one that agrees most.

        The pages that its own words point to are tried after those given.
        """
        best, clued, near_misses = None, self._clues.pages(target), set[int]()
        # What one twin did not find on a page, the next will not, unless nesting ties it down.
        is_free = not target.parent and target not in self._inside
        barren = self._barren[target.signature, target.section] if is_free else set()
        worthwhile = (
            page
            for page in dict.fromkeys((*pages, *clued))
            if page not in barren and (page in clued or len(near_misses) < MAX_NEAR_MISS_PAGES)
        )
        for page in self._clues.plausible(target, worthwhile):
            if best and _is_sure(best) and abs(page - best.parts[0].page) > DRIFT_PAGES:
                continue
            trails = self.trails_on(target, page)
            for trail in trails:
                if self._is_flawless(trail):
                    others = trails if self._twins[target.signature] > 1 else ()
                    return _uppermost(trail, filter(self._is_flawless, others))
                near_misses.add(page)
                if not best or _merit(trail) > _merit(best):
                    best = trail
            if page not in near_misses:
                barren.add(page)
        return best

    def _is_flawless(self, trail: Trail) -> bool:
        """All of it is there, and it is not merely a piece of a larger table."""
        return trail.exact and not any(
            stray_neighbours(part, self._sheets[part.page], self.is_taken) for part in trail.parts
        )

    def _free_parts(self, opening: Opening, sheet: Sheet, scale: float) -> Iterator[Part]:
        for part in self._finder(opening, sheet, scale):
            if not any(self.is_taken(part.page, spot.box_pt) for spot in part.spots):
                yield part

    def _is_in_parent(self, part: Part) -> bool:
        around = self.trails.get(part.target.parent) if part.target.parent else None
        return not around or not around.complete or _holds(around, part)

    def _accept(self, target: Target, trail: Trail) -> None:
        self.trails[target] = trail
        for part in trail.parts:
            self.take(part)
        for ancestor in ancestors(target):
            self._inside.setdefault(ancestor, trail.parts[0])


def _place(page: int, box_pt: Box) -> tuple[int, ...]:
    return page, *map(round, box_pt)


def _uppermost(first: Trail, others: Iterable[Trail]) -> Trail:
    """Columns are painted in order, but floating tables in the order of their layers."""
    box = first.parts[0].box_pt
    in_column = (t for t in others if box.x0 < t.parts[0].box_pt.centre[0] < box.x1)
    return min([first, *in_column], key=lambda trail: trail.parts[0].box_pt.y0)


def _is_below(lower: Box, upper: Box) -> bool:
    return lower.y0 >= upper.y1 and upper.x0 < lower.centre[0] < upper.x1


def _is_sure(trail: Trail) -> bool:
    return trail.complete and trail.agreement.share >= SURE_SHARE


def _merit(trail: Trail) -> float:
    return trail.agreement.shared - trail.agreement.differing


def _holds(outer: Trail, inner: Part) -> bool:
    return any(
        part.page == inner.page
        and part.box_pt.grown(NESTING_SLACK_PT).holds(inner.box_pt.x0, inner.box_pt.y0)
        for part in outer.parts
    )
