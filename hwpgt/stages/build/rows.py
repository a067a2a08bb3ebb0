"""From one document to the staged rows of its variants. This is the work of a build's worker.

`stage_variants` takes these steps:

1. It gets a PDF with claims, by rendering the document or by locating its tables in its print.
2. It draws each page as each variant shows it, and verifies the claims on those very pixels.
3. It writes the outcomes as rows of `tables/`, `pages/` and `rejects/`.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

from hwpgt.dataset.documents import Edition
from hwpgt.dataset.parts import CONTENT_FOLDERS, STAGED_PDF
from hwpgt.dataset.schema import CROP_MARGIN_PT, FOLDERS
from hwpgt.dataset.shards import Row, ShardWriter, atomic_file, open_shard
from hwpgt.dataset.store import ORIGINAL, stable_id
from hwpgt.extraction.rules import entities_of, read_table
from hwpgt.formats.html import to_html
from hwpgt.formats.stored_images import MAX_WEBP_SIDE_PX, encode_png, encode_webp
from hwpgt.hwp.document import Document, NativeTable, all_tables
from hwpgt.pdf.document import (
    Page,
    Pdf,
    Pixels,
    UnusablePdfError,
    area_px,
    open_pdf,
    open_print,
    page_text,
    rasterise,
)
from hwpgt.pdf.page import PageCache, PdfPage
from hwpgt.render.degradation import SCREEN_DPIS, DegradationKind, DegradedPage, coarsened, degrade
from hwpgt.render.pdf import render_document
from hwpgt.stages.build.settings import LabelJob, unchanged_bytes, variant_kind
from hwpgt.table import PT_PER_INCH, Box, Table, Word
from hwpgt.truth.claims import Claim, Rejection
from hwpgt.truth.context import TableContext, table_contexts
from hwpgt.truth.ink import words_without_ink
from hwpgt.truth.printed.locate import locate_tables
from hwpgt.truth.printed.search import Region
from hwpgt.truth.verify import Fragment, VerificationError, verify

# 2. Views of a page:
_OTHER_RESOLUTIONS = (100, 120, 150, 240, 300)
_SHARP_DPI = 200
MAX_PAGE_PIXELS = 150_000_000


# --- 1. The PDF and its claims


@dataclass(frozen=True, slots=True)
class _Pages:
    """A PDF, and what is said to be in it."""

    pdf: Pdf | None
    claims: Sequence[Claim] = ()
    rejections: Sequence[Rejection] = ()
    unlabelled: Sequence[Claim | Region] = ()
    """These are repeats of a header's table, and tables that only the print has."""
    cache: PageCache = field(default_factory=PageCache)


def stage_variants(job: LabelJob, document: Document) -> None:
    """Write each variant's rows to its staging folder. Those that share a PDF take one pass."""
    by_pdf: dict[tuple[str, str], list[Edition]] = defaultdict(list)
    for variant in job.editions:
        # An interrupted build may have left it complete.
        if not all(path.exists() for path in _shards(job, variant).values()):
            own_pdf = variant_kind(variant.variant) == "fonts"
            by_pdf[variant.origin, variant.variant if own_pdf else ORIGINAL].append(variant)
    for (origin, name), variants in by_pdf.items():
        with ExitStack() as stack:
            # Poppler reads only files.
            path = Path(stack.enter_context(TemporaryDirectory())) / STAGED_PDF
            if origin == "printed":
                pages = _printed(job, document, path, stack)
            else:
                pages = _rendered(job, document, name, path, stack)
                for variant in variants:
                    if variant.variant == name:
                        with atomic_file(Path(job.staging, variant.key, STAGED_PDF)) as scratch:
                            scratch.write_bytes(path.read_bytes())
            _stage_rows(job, document, pages, variants, stack)


def _shards(job: LabelJob, variant: Edition) -> dict[str, Path]:
    return {name: Path(job.staging, variant.key, f"{name}.parquet") for name in CONTENT_FOLDERS}


def _rendered(job: LabelJob, document: Document, name: str, path: Path, stack: ExitStack) -> _Pages:
    seed = None if name == ORIGINAL else _seed_of(job.settings.seed, job.sha256, name)
    rendering = render_document(document, seed)
    path.write_bytes(rendering.pdf)
    pdf = stack.enter_context(open_pdf(path))
    return _Pages(pdf, rendering.claims, rendering.rejections, rendering.repeats)


def _printed(job: LabelJob, document: Document, path: Path, stack: ExitStack) -> _Pages:
    def refuse(reason: str, detail: str) -> _Pages:
        indices = range(len(all_tables(document)))
        return _Pages(None, rejections=[Rejection(index, reason, detail) for index in indices])

    if not job.print:
        return refuse("no_print", "no PDF has the document's name")
    if not job.print_sha256:
        return refuse("print_shared", f"{job.print.path} counts for the document's twin")
    path.write_bytes(unchanged_bytes(job.print, job.print_sha256))
    try:
        pdf = stack.enter_context(open_print(path))
    except UnusablePdfError as error:
        return refuse("print_unreadable", f"{job.print.path} {error}")
    cache = PageCache()
    return _Pages(pdf, *locate_tables(document, pdf, cache), cache)


def _stage_rows(
    job: LabelJob, document: Document, pages: _Pages, variants: list[Edition], stack: ExitStack
) -> None:
    facts = _TableFacts.of(document, pages.claims, pages.rejections)
    writers = []
    for variant in variants:
        shards = {
            name: stack.enter_context(open_shard(path, FOLDERS[name], is_passing=True))
            for name, path in _shards(job, variant).items()
        }
        writers.append(rows := _VariantRows(job, variant, facts, shards))
        for rejection in pages.rejections:
            rows.reject(rejection)
    if pages.pdf is None:
        return
    claims_on: dict[int, list[Claim]] = defaultdict(list)
    ignored_on: dict[int, list[Box]] = defaultdict(list)
    for claim in pages.claims:
        claims_on[claim.page].append(claim)
    for left_out in (*pages.rejections, *pages.unlabelled):
        if left_out.page is not None and left_out.box_pt:
            ignored_on[left_out.page].append(left_out.box_pt)
    printed = variants[0].origin == "printed"
    doubtful = set(_doubtful_pages(pages, facts, pages.pdf)) if printed else set()
    for number in range(len(pages.pdf)):
        lot = _seed_of(job.settings.seed, job.sha256, number) % 1000 / 1000
        sampled = number not in doubtful and lot < job.settings.empty_page_share
        if claims_on[number] or (sampled and not ignored_on[number]):
            views = _PageViews(pages.pdf[number], pages.cache, claims_on[number], job)
            for rows in writers:
                rows.add_page(views.of(rows.variant), ignored_on[number], number not in doubtful)


def _doubtful_pages(pages: _Pages, facts: _TableFacts, pdf: Pdf) -> Iterator[int]:
    """Yield a print's pages that cannot be labelled whole, as they may show a lost table."""
    if not pages.claims:
        # Nothing shows that the PDF is this document's.
        yield from range(len(pdf))
        return
    found: dict[int, list[int]] = defaultdict(list)
    for claim in pages.claims:
        found[facts.indices[claim.table]].append(claim.page)
    lost = set()
    for rejection in pages.rejections:
        if rejection.page is not None and rejection.box_pt:
            found[rejection.table_index].append(rejection.page)
        else:
            lost.add(rejection.table_index)
    for table in lost:
        before = max((index for index in found if index <= table), default=None)
        after = min((index for index in found if index > table), default=None)
        first = 0 if before is None else min(found[before])
        last = len(pdf) - 1 if after is None else max(found[after])
        yield from range(min(first, last), max(first, last) + 1)
    with_tables = {page for numbers in found.values() for page in numbers}
    # A page with no text is a scan that was bound in, and could show anything.
    yield from (n for n in range(len(pdf)) if n not in with_tables and not page_text(pdf[n]))


# --- 2. Views of a page


Outcome = tuple[Claim, Fragment | VerificationError]


@dataclass(frozen=True, slots=True)
class _View:
    """A page as one variant shows it, with the outcome of each claim on it."""

    page: int
    dpi: int
    pixels: Pixels | None
    """A page that is too large to draw has no pixels."""
    to_px: Callable[[Box], Box]
    """This maps a box from the PDF page's points to these pixels."""
    outcomes: Sequence[Outcome]


def _seed_of(*parts: object) -> int:
    return int(stable_id(*parts)[:8], 16)


class _PageViews:
    """Makes the views of one page, drawing and verifying it once for each resolution."""

    def __init__(
        self, page: Page, cache: PageCache, claims: Sequence[Claim], job: LabelJob
    ) -> None:
        self._page = page
        self._cache = cache
        self._claims = claims
        self._job = job
        self._clean: dict[int, _View] = {}

    def of(self, variant: Edition) -> _View:
        settings = self._job.settings
        seed = _seed_of(settings.seed, self._job.sha256, *variant[:2], self._page.number)
        kind = variant_kind(variant.variant)
        if kind == "resolution":
            others = [dpi for dpi in _OTHER_RESOLUTIONS if dpi != settings.dpi]
            return self._at(others[seed % len(others)])
        if kind == "screen":
            is_first = variant.variant == kind
            return self._screenshot(SCREEN_DPIS[-1 if is_first else seed % len(SCREEN_DPIS)])
        clean = self._at(settings.dpi)
        if clean.pixels is None or kind not in get_args(DegradationKind):
            return clean
        degraded = degrade(clean.pixels, cast(DegradationKind, kind), seed, clean.dpi)

        def to_px(box_pt: Box) -> Box:
            return degraded.carry(clean.to_px(box_pt))

        outcomes = [_still_legible(each, degraded, to_px) for each in clean.outcomes]
        return _View(clean.page, clean.dpi, degraded.pixels, to_px, outcomes)

    def _screenshot(self, dpi: int) -> _View:
        """Small type has ink even where it cannot be read, so it must also outlast coarsening."""
        small, sharp = self._at(dpi), self._at(_SHARP_DPI)
        if small.pixels is None or sharp.pixels is None:
            return replace(small, pixels=None, outcomes=sharp.outcomes)
        shown = coarsened(sharp.pixels, dpi / sharp.dpi)
        outcomes = [_still_legible(each, shown, sharp.to_px) for each in small.outcomes]
        return replace(small, outcomes=outcomes)

    @cached_property
    def _content(self) -> PdfPage:
        return self._cache.take(self._page)

    def _at(self, dpi: int) -> _View:
        if dpi not in self._clean:
            scale = dpi / PT_PER_INCH
            pixels = None
            if area_px(self._page, dpi) <= MAX_PAGE_PIXELS:
                pixels = rasterise(self._page, dpi, self._job.settings.rasteriser)
            outcomes = [(claim, self._verified(claim, pixels, dpi)) for claim in self._claims]
            self._clean[dpi] = _View(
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


def _still_legible(
    outcome: Outcome, degraded: DegradedPage, to_px: Callable[[Box], Box]
) -> Outcome:
    claim, fragment = outcome
    if isinstance(fragment, VerificationError):
        return outcome
    height, width = degraded.pixels.shape[:2]
    box = to_px(fragment.box_pt)
    if box.clipped(Box(0, 0, width, height).grown(1)) != box:
        return claim, VerificationError("off_page", "the skew moved the table off the paper")
    words = [replace(word, box=to_px(word.box)) for word in fragment.words]
    tiny = list(filter(degraded.is_too_small, words))
    if erased := tiny or words_without_ink(degraded.pixels, words, degraded.clean):
        return claim, VerificationError("worn_away", repr(erased[0].text))
    return outcome


# --- 3. Rows


@dataclass(frozen=True, slots=True)
class _TableFacts:
    """What is known of a document's tables before any page is looked at."""

    tables: Sequence[NativeTable]
    indices: Mapping[NativeTable, int]
    contexts: Mapping[NativeTable, TableContext]
    fragment_counts: Sequence[int]

    @classmethod
    def of(
        cls, document: Document, claims: Sequence[Claim], rejections: Sequence[Rejection]
    ) -> _TableFacts:
        tables = all_tables(document)
        indices = {table: index for index, table in enumerate(tables)}
        counts = [0] * len(tables)
        fragments = [(indices[claim.table], claim.fragment) for claim in claims]
        fragments += [(each.table_index, each.fragment or 0) for each in rejections]
        for index, fragment in fragments:
            counts[index] = max(counts[index], fragment + 1)
        return cls(tables, indices, table_contexts(document), counts)


class _VariantRows:
    """Writes the rows of one variant."""

    def __init__(
        self, job: LabelJob, variant: Edition, facts: _TableFacts, shards: Mapping[str, ShardWriter]
    ) -> None:
        self.variant = variant
        self._job = job
        self._facts = facts
        self._shards = shards
        self._common = {"sha256": job.sha256, "origin": variant.origin, "variant": variant.variant}

    def reject(self, rejection: Rejection) -> None:
        table = self._facts.tables[rejection.table_index]
        self._shards["rejects"].add(
            self._common
            | {
                "table_index": rejection.table_index,
                "fragment": rejection.fragment,
                "reason": rejection.reason,
                "detail": rejection.detail,
                "n_rows": table.n_rows,
                "n_cols": table.n_cols,
                "page": rejection.page,
                "box_pt": rejection.box_pt.rounded() if rejection.box_pt else None,
            }
        )

    def add_page(self, view: _View, ignored_pt: Sequence[Box], complete: bool) -> None:
        """Unless every table on it is accounted for, a page gives only its crops."""
        page_id = stable_id(self._job.sha256, "page", view.page, *self.variant[:2])
        ignored, listed = list(ignored_pt), []
        for claim, outcome in view.outcomes:
            if isinstance(outcome, VerificationError):
                index, where = self._facts.indices[claim.table], (claim.fragment, claim.page)
                self.reject(Rejection(index, outcome.reason, outcome.detail, *where, claim.box_pt))
                ignored.append(claim.box_pt)
            else:
                listed.append(self._add_table(claim, outcome, view, page_id if complete else None))
        if not complete or view.pixels is None or (ignored and not listed):
            return
        height, width = view.pixels.shape[:2]
        self._shards["pages"].add(
            self._common
            | {
                "page_id": page_id,
                "page": view.page,
                "dpi": view.dpi,
                "width": width,
                "height": height,
                "tables": listed,
                "ignore": [view.to_px(box).rounded() for box in ignored],
                "image": self._image(view.pixels, page_id),
            }
        )

    def _add_table(self, claim: Claim, fragment: Fragment, view: _View, page_id: str | None) -> Row:
        """Write the table's row, and return its entry in its page's row."""
        assert view.pixels is not None
        facts = self._facts
        index, context = facts.indices[claim.table], facts.contexts[claim.table]
        table_id = stable_id(self._job.sha256, index, claim.fragment, *self.variant[:2])
        scale = view.dpi / PT_PER_INCH
        box_px = view.to_px(fragment.box_pt)
        x0, y0, x1, y1 = _crop_box(box_px.grown(CROP_MARGIN_PT * scale), view.pixels)

        # Most cells have the same box in both grids.
        @cache
        def in_crop(box_pt: Box) -> Box:
            return view.to_px(box_pt).moved(-x0, -y0).rounded()

        def cell_rows(table: Table) -> list[Row]:
            return [c.to_dict() | {"box": c.box and in_crop(c.box)} for c in table.cells]

        # From the page's own boxes, so that a skewed copy gets the same roles.
        reading = read_table(
            fragment.table,
            fragment.words,
            fragment.looks,
            kind=fragment.kind,
            ruling=fragment.ruling,
            is_continued=claim.fragment > 0,
        )
        grid = reading.table
        words = [Word(word.text, in_crop(word.box), word.cell) for word in fragment.words]
        self._shards["tables"].add(
            self._common
            | entities_of(reading, words).to_dict()
            | {
                "table_id": table_id,
                "n_rows": grid.n_rows,
                "n_cols": grid.n_cols,
                "cells": cell_rows(grid),
                "native_cells": cell_rows(fragment.native),
                "table_index": index,
                "fragment": claim.fragment,
                "n_fragments": facts.fragment_counts[index],
                "kind": fragment.kind,
                "ruling": fragment.ruling,
                "parent_index": facts.indices[context.parent] if context.parent else None,
                "has_nested": context.has_nested,
                "page_id": page_id,
                "page": view.page,
                "box_pt": fragment.box_pt.rounded(),
                "dpi": view.dpi,
                "words": [{"text": w.text, "box": w.box, "cell": w.cell} for w in words],
                "undecided": reading.undecided,
                "caption": context.caption,
                "unit": context.unit,
                "html": to_html(grid),
                "image": self._image(view.pixels[y0:y1, x0:x1], table_id),
            }
        )
        return {
            "table_id": table_id,
            "kind": fragment.kind,
            "nested": context.parent is not None,
            "box": box_px.rounded(),
            "crop_box": (x0, y0, x1, y1),
        }

    def _image(self, pixels: Pixels, name: str) -> Row:
        if self._job.settings.image_format == "webp" and max(pixels.shape) <= MAX_WEBP_SIDE_PX:
            return {"bytes": encode_webp(pixels), "path": f"{name}.webp"}
        return {"bytes": encode_png(pixels), "path": f"{name}.png"}


def _crop_box(box_px: Box, pixels: Pixels) -> tuple[int, int, int, int]:
    height, width = pixels.shape[:2]
    x0, y0, x1, y1 = box_px.clipped(Box(0, 0, width, height))
    return math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)
