"""Choosing a scan's page among those that look like it.

The likeliest page is registered and verified. Pages of the same template then lie in the same
place, so their thumbnails show at little cost which of them the scan is nearer to. Only those are
verified too.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, cast

import cv2
import numpy as np

from hwpgt.scans.ink import Floats, Gray, plain_ink
from hwpgt.scans.registration import Placement, Registration, count_inliers, place, register
from hwpgt.scans.retrieval import EFFORTS, Candidate, Index
from hwpgt.scans.verification import Labels, Verdict, verify

_MOST_PLACED, _MOST_REGISTERED, _MOST_RIVALS = 16, 3, 3
_MIN_SHARE_OF_INLIERS = 0.5
_MIN_LIKENESS = 0.6
"""A scan that is less like its page than this is of another."""

THUMBNAIL_SHRINK = 3
_MIN_VISIBLE_INK = 10
"""Of 255. A full stop gives about 25 in a thumbnail."""
_MIN_LEANING = 0.3
"""A sibling is a rival if the scan lies this far along the way from its page to that sibling."""


class Pages(Protocol):
    """The pages of an index, by their places in it."""

    def clean(self, page: int) -> tuple[Gray, Sequence[Labels]]: ...
    def thumbnail(self, page: int) -> Gray: ...


class Match(NamedTuple):
    page: int
    registration: Registration
    verdict: Verdict
    thumbnails: tuple[Gray, Gray]
    """These are of the page, and of the scan in the page's pixels."""
    equals: Sequence[int] = ()
    """The scan fits these other pages just as well."""


def thumbnail(page: Gray) -> Gray:
    height, width = (max(1, side // THUMBNAIL_SHRINK) for side in page.shape)
    whole = page[: height * THUMBNAIL_SHRINK, : width * THUMBNAIL_SHRINK]
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    return plain_ink(cast(Gray, small), 9)


def find_page(scan: Gray, index: Index, pages: Pages) -> Match | None:
    search = _Search(scan, pages)
    for effort in EFFORTS:
        candidates = index.search(scan, effort)
        for placement, page in _best_placed(candidates):
            search.try_with_siblings(page, placement.homography, candidates)
            if (best := search.best()) and not best.verdict.doubted:
                return best
        if best := search.best():
            return best
    return None


def _best_placed(candidates: Sequence[Candidate]) -> list[tuple[Placement, int]]:
    placed: list[tuple[Placement, int]] = []
    least = 0.0
    for candidate in candidates[:_MOST_PLACED]:
        if len(candidate.page_px) >= least and (placement := place(candidate)):
            placed.append((placement, candidate.page))
            least = max(least, _MIN_SHARE_OF_INLIERS * placement.inliers)
    placed.sort(key=lambda each: -each[0].inliers)
    return [each for each in placed[:_MOST_REGISTERED] if each[0].inliers >= least]


class _Search:
    def __init__(self, scan: Gray, pages: Pages) -> None:
        self._scan, self._pages = scan, pages
        self._matches: dict[int, Match] = {}
        self._ruled_out: set[int] = set()
        self._twins: dict[int, list[int]] = {}

    def best(self) -> Match | None:
        matches = [m for m in self._matches.values() if m.verdict.likeness >= _MIN_LIKENESS]
        if not matches:
            return None
        best = min(matches, key=lambda m: (m.verdict.doubted, -m.verdict.likeness, m.page))
        equals = [m.page for m in matches if m is not best and not m.verdict.doubted]
        return best._replace(equals=[*equals, *self._twins.get(best.page, ())])

    def try_with_siblings(
        self, page: int, homography: Floats, candidates: Sequence[Candidate]
    ) -> None:
        if page in self._ruled_out:
            return
        match = self._try(page, homography)
        if match.verdict.likeness < _MIN_LIKENESS:
            return
        [own] = (candidate for candidate in candidates if candidate.page == page)
        least = _MIN_SHARE_OF_INLIERS * count_inliers(own, match.registration)
        likely = (each for each in candidates if len(each.page_px) >= least)
        siblings = [
            each.page for each in likely if count_inliers(each, match.registration) >= least
        ]
        for _ in range(_MOST_RIVALS):
            siblings = [other for _, other in sorted(self._rivals(match, siblings))]
            if not siblings:
                return
            rival = self._try(siblings[0], homography)
            match = min(rival, match, key=lambda each: each.verdict.doubted)

    def _try(self, page: int, homography: Floats) -> Match:
        clean, tables = self._pages.clean(page)
        registration = register(clean, self._scan, homography)
        seen, unseen = registration.rectified(self._scan, clean.shape)
        verdict = verify(clean, seen, unseen, tables)
        self._matches[page] = Match(
            page, registration, verdict, (thumbnail(clean), thumbnail(seen))
        )
        if verdict.likeness >= _MIN_LIKENESS:
            self._ruled_out.add(page)
        return self._matches[page]

    def _rivals(self, match: Match, siblings: list[int]) -> Iterator[tuple[float, int]]:
        """Yield the siblings that the scan leans to, each after how much worse it fits."""
        siblings = [other for other in siblings if other not in self._matches]
        if not siblings:
            return
        own, scan = map(_softened, match.thumbnails)
        excess = scan * (np.vdot(own, own) / max(np.vdot(scan, own), 1)) - own
        for other in siblings:
            if (theirs := self._pages.thumbnail(other)).shape != own.shape:
                continue
            way = _softened(theirs) - own
            length, leaning = np.vdot(way, way), np.vdot(way, excess)
            if np.abs(way).max() < _MIN_VISIBLE_INK:
                self._twins.setdefault(match.page, []).append(other)
                self._ruled_out.add(other)
            elif leaning > _MIN_LEANING * length:
                yield float(length - 2 * leaning), other


def _softened(ink: Gray) -> Any:
    """Blur away the scan's own blur, and take off the floor that its noise makes."""
    soft = cv2.GaussianBlur(ink.astype(np.float32), (5, 5), 0.8)
    return soft - cv2.blur(soft, (15, 15))
