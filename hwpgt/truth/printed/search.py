"""Deciding which printed table is which."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from hwpgt.table import Box
from hwpgt.truth.printed.by_clips import clipped_parts
from hwpgt.truth.printed.parts import Opening, Part
from hwpgt.truth.printed.sheets import Sheet
from hwpgt.truth.printed.spelling import unsigned
from hwpgt.truth.printed.targets import Target, ancestors
from hwpgt.truth.printed.trail import MIN_SHARE, Trail, follow

# A cell's text points to its table if it is this long and on no more pages than this.
MIN_CLUE_LETTERS = 4
MAX_CLUE_PAGES = 2
# How many pages before its first clue a table may start.
CLUE_REACH_PAGES = 2
# A floating table may be printed a page away from its neighbours in the document.
DRIFT_PAGES = 1
NESTING_SLACK_PT = 1.0
# With this share of its letters in place, a table that has no twin is beyond doubt.
SURE_SHARE = 0.9


class Search:
    def __init__(
        self, targets: Sequence[Target], sheets: Sequence[Sheet], scales: Sequence[float]
    ) -> None:
        self._targets, self._sheets, self._scales = targets, sheets, scales
        self.trails: dict[Target, Trail] = {}
        self._taken: set[tuple[int, Box]] = set()
        self._inside: dict[Target, list[Part]] = defaultdict(list)
        self._pages_of: dict[str, set[int]] = defaultdict(set)
        for sheet in sheets:
            for window in sheet.windows:
                self._pages_of[unsigned(window.letters)].add(sheet.number)

    def run(self) -> None:
        """Tables that their text singles out come first, and the rest are fitted between them."""
        twins = Counter(target.signature for target in self._targets)
        for target in self._targets:
            if twins[target.signature] == 1 and not target.recurring:
                trail = self._best(target, self._clued_pages(target))
                if trail and trail.complete and trail.agreement.share >= SURE_SHARE:
                    self._accept(target, trail)
        # A lone cell looks like any cell of its width, so larger tables take theirs before it.
        self._fit_between(lambda target: len(target.table.cells) > 1)
        self._fit_between(lambda target: len(target.table.cells) == 1)

    def scale_of(self, target: Target) -> float:
        return self._scales[target.section]

    def is_taken(self, page: int, box_pt: Box) -> bool:
        return (page, box_pt) in self._taken

    def take(self, part: Part) -> None:
        self._taken.update((part.page, spot.box_pt) for spot in part.spots)

    def _fit_between(self, wanted: Callable[[Target], bool]) -> None:
        last_pages = []
        page = len(self._sheets) - 1
        for target in reversed(self._targets):
            last_pages.append(page)
            if target in self.trails and not target.recurring and not target.parent:
                page = self.trails[target].parts[0].page
        page = 0
        for target, last_page in zip(self._targets, reversed(last_pages), strict=True):
            if target not in self.trails and wanted(target):
                low, high = sorted((page, last_page))
                if target.recurring:
                    high = len(self._sheets)
                pages = [*range(low, high + 1 + DRIFT_PAGES), *range(low - DRIFT_PAGES, low)]
                if trail := self._best(target, [*pages, *self._clued_pages(target)]):
                    self._accept(target, trail)
            if target in self.trails and not target.recurring:
                page = self.trails[target].parts[0].page

    def _clued_pages(self, target: Target) -> list[int]:
        for letters in map(unsigned, target.letters):
            pages = self._pages_of.get(letters, ())
            if len(letters) >= MIN_CLUE_LETTERS and 0 < len(pages) <= MAX_CLUE_PAGES:
                return [
                    page - back for page in sorted(pages) for back in range(CLUE_REACH_PAGES + 1)
                ]
        return []

    def _best(self, target: Target, pages: Iterable[int]) -> Trail | None:
        """The first that agrees in full, or else the one that agrees most."""
        best = None
        for page in dict.fromkeys(pages):
            for trail in self.trails_on(target, page):
                if trail.exact:
                    return trail
                if not best or _merit(trail) > _merit(best):
                    best = trail
        return best

    def trails_on(self, target: Target, page: int) -> Iterator[Trail]:
        if not 0 <= page < len(self._sheets):
            return
        scale = self.scale_of(target)
        for first in self._free_parts(Opening(target), self._sheets[page]):
            if first.agreement.share >= MIN_SHARE:
                trail = follow(first, self._sheets, scale, self._free_parts)
                if trail.agreement.share >= MIN_SHARE and self._nests(target, trail):
                    yield trail

    def _free_parts(self, opening: Opening, sheet: Sheet) -> Iterator[Part]:
        for part in clipped_parts(opening, sheet, self.scale_of(opening.target)):
            if not any(self.is_taken(part.page, spot.box_pt) for spot in part.spots):
                yield part

    def _nests(self, target: Target, trail: Trail) -> bool:
        """Whether it lies in its parent, and round its children, as far as those are known."""
        around = self.trails.get(target.parent) if target.parent else None
        return (not around or _holds(around, trail.parts[0])) and all(
            _holds(trail, part) for part in self._inside[target][:1]
        )

    def _accept(self, target: Target, trail: Trail) -> None:
        self.trails[target] = trail
        for part in trail.parts:
            self.take(part)
        for ancestor in ancestors(target):
            self._inside[ancestor].append(trail.parts[0])


def _merit(trail: Trail) -> float:
    return trail.agreement.shared - trail.agreement.differing


def _holds(outer: Trail, inner: Part) -> bool:
    return any(
        part.page == inner.page
        and part.box_pt.grown(NESTING_SLACK_PT).holds(inner.box_pt.x0, inner.box_pt.y0)
        for part in outer.parts
    )
