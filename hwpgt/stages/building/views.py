"""A page as each edition shows it, with its claims verified on those very pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast, get_args

import pymupdf

from hwpgt.dataset.records import Edition
from hwpgt.dataset.store import stable_id
from hwpgt.render.raster import Pixels, rasterise
from hwpgt.render.wear import WearKind, Worn, wear
from hwpgt.stages.building.jobs import LabelJob
from hwpgt.stages.building.settings import variant_kind
from hwpgt.table import PT_PER_INCH, Box
from hwpgt.truth.claims import Claim
from hwpgt.truth.pdf_page import PageReader, PdfPage
from hwpgt.truth.verify import Fragment, VerificationError, verify
from hwpgt.truth.worn_ink import words_without_ink

_OTHER_RESOLUTIONS = (100, 120, 150, 240, 300)
MAX_PAGE_PIXELS = 150_000_000

Outcome = tuple[Claim, Fragment | VerificationError]


@dataclass(frozen=True, slots=True)
class View:
    page: int
    dpi: int
    pixels: Pixels | None
    """None for a page that is too large to draw."""
    to_px: Callable[[Box], Box]
    """From the PDF page's points to these pixels."""
    outcomes: Sequence[Outcome]


def seed_of(*parts: object) -> int:
    return int(stable_id(*parts)[:8], 16)


class PageViews:
    def __init__(
        self, page: pymupdf.Page, reader: PageReader, claims: Sequence[Claim], job: LabelJob
    ) -> None:
        self._page = page
        self._reader = reader
        self._claims = claims
        self._job = job
        self._clean: dict[int, View] = {}

    def of(self, edition: Edition) -> View:
        settings = self._job.settings
        seed = seed_of(settings.seed, self._job.sha256, *edition[:2], self._page.number)
        kind = variant_kind(edition.variant)
        if kind == "resolution":
            others = [dpi for dpi in _OTHER_RESOLUTIONS if dpi != settings.dpi]
            return self._at(others[seed % len(others)])
        clean = self._at(settings.dpi)
        if clean.pixels is None or kind not in get_args(WearKind):
            return clean
        worn = wear(clean.pixels, cast(WearKind, kind), seed, clean.dpi)

        def to_px(box_pt: Box) -> Box:
            return worn.carry(clean.to_px(box_pt))

        outcomes = [_still_legible(each, worn, to_px) for each in clean.outcomes]
        return View(clean.page, clean.dpi, worn.pixels, to_px, outcomes)

    @cached_property
    def _content(self) -> PdfPage:
        return self._reader.take(self._page)

    def _at(self, dpi: int) -> View:
        if dpi not in self._clean:
            scale = dpi / PT_PER_INCH
            pixels = None
            if self._page.rect.get_area() * scale**2 <= MAX_PAGE_PIXELS:
                pixels = rasterise(self._page, dpi, self._job.settings.rasteriser)
            outcomes = [(claim, self._verified(claim, pixels, dpi)) for claim in self._claims]
            self._clean[dpi] = View(
                self._page.number, dpi, pixels, lambda box: box.scaled(scale), outcomes
            )
        return self._clean[dpi]

    def _verified(
        self, claim: Claim, pixels: Pixels | None, dpi: int
    ) -> Fragment | VerificationError:
        if pixels is None:
            return VerificationError(
                "page_too_large", f"over {MAX_PAGE_PIXELS:,} pixels at {dpi} dpi"
            )
        try:
            return verify(claim, self._content, pixels, dpi)
        except VerificationError as error:
            return error


def _still_legible(outcome: Outcome, worn: Worn, to_px: Callable[[Box], Box]) -> Outcome:
    claim, fragment = outcome
    if isinstance(fragment, VerificationError):
        return outcome
    height, width = worn.pixels.shape[:2]
    box = to_px(fragment.box_pt)
    if box.clipped(Box(0, 0, width, height).grown(1)) != box:
        return claim, VerificationError("off_page", "the skew moved the table off the paper")
    words = [replace(word, box=to_px(word.box)) for word in fragment.words]
    if erased := words_without_ink(worn.pixels, words, worn.clean):
        return claim, VerificationError("worn_away", repr(erased[0].text))
    return outcome
