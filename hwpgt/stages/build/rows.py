"""One document to the staged rows of its editions."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast, get_args

import pymupdf

from hwpgt.dataset.documents import Edition
from hwpgt.dataset.parts import CONTENT_FOLDERS, STAGED_PDF
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import Row, ShardWriter, atomic_file, open_shard
from hwpgt.dataset.store import ORIGINAL, stable_id
from hwpgt.extraction.rules import entity_labels
from hwpgt.formats.html import to_html
from hwpgt.formats.png import encode_png
from hwpgt.hwp.document import Document, NativeTable, all_tables
from hwpgt.pdf.page import PageReader, PdfPage
from hwpgt.pdf.raster import Pixels, rasterise
from hwpgt.render.degradation import WearKind, Worn, wear
from hwpgt.render.pdf import render_document
from hwpgt.stages.build.jobs import LabelJob, unchanged_bytes
from hwpgt.stages.build.settings import variant_kind
from hwpgt.table import PT_PER_INCH, Box, Table, Word
from hwpgt.truth.claims import Claim, Rejection
from hwpgt.truth.context import TableContext, table_contexts
from hwpgt.truth.ink import words_without_ink
from hwpgt.truth.printed.locate import locate_tables
from hwpgt.truth.printed.search import Region
from hwpgt.truth.verify import Fragment, VerificationError, verify

# MERGED stages.building.views
# A page as each edition shows it, with its claims verified on those very pixels.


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


# MERGED stages.building.rows
# Verified fragments to the rows of `tables/`, `pages/` and `rejects/`.


CROP_MARGIN_PT = 4.0


@dataclass(frozen=True, slots=True)
class TableFacts:
    """What is known of a document's tables before any page is looked at."""

    tables: Sequence[NativeTable]
    indices: Mapping[NativeTable, int]
    contexts: Mapping[NativeTable, TableContext]
    fragment_counts: Sequence[int]

    @classmethod
    def of(
        cls, document: Document, claims: Sequence[Claim], rejections: Sequence[Rejection]
    ) -> TableFacts:
        tables = all_tables(document)
        indices = {table: index for index, table in enumerate(tables)}
        counts = [0] * len(tables)
        fragments = [(indices[claim.table], claim.fragment) for claim in claims]
        fragments += [(each.table_index, each.fragment or 0) for each in rejections]
        for index, fragment in fragments:
            counts[index] = max(counts[index], fragment + 1)
        return cls(tables, indices, table_contexts(document), counts)


class EditionRows:
    def __init__(
        self, job: LabelJob, edition: Edition, facts: TableFacts, shards: Mapping[str, ShardWriter]
    ) -> None:
        self.edition = edition
        self._job = job
        self._facts = facts
        self._shards = shards
        self._common = {"sha256": job.sha256, "origin": edition.origin, "variant": edition.variant}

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
                "box_pt": _rounded(rejection.box_pt) if rejection.box_pt else None,
            }
        )

    def add_page(self, view: View, ignored_pt: Sequence[Box], complete: bool) -> None:
        """Unless every table on it is accounted for, a page gives only its crops."""
        page_id = stable_id(self._job.sha256, "page", view.page, *self.edition[:2])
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
                "ignore": [_rounded(view.to_px(box)) for box in ignored],
                "image": _image(view.pixels, page_id),
            }
        )

    def _add_table(self, claim: Claim, fragment: Fragment, view: View, page_id: str | None) -> Row:
        """Returns the table's entry in its page's row."""
        assert view.pixels is not None
        facts = self._facts
        index, context = facts.indices[claim.table], facts.contexts[claim.table]
        table_id = stable_id(self._job.sha256, index, claim.fragment, *self.edition[:2])
        scale = view.dpi / PT_PER_INCH
        box_px = view.to_px(fragment.box_pt)
        x0, y0, x1, y1 = _crop_box(box_px.grown(CROP_MARGIN_PT * scale), view.pixels)

        def in_crop(box_pt: Box) -> Box:
            return _rounded(view.to_px(box_pt).moved(-x0, -y0))

        grid = fragment.table
        cells = tuple(replace(c, box=in_crop(c.box) if c.box else None) for c in grid.cells)
        words = [Word(word.text, in_crop(word.box), word.cell) for word in fragment.words]
        # From the page's own boxes, so that a skewed copy gets the same classes.
        labels = entity_labels(
            grid,
            words,
            fragment.looks,
            kind=fragment.kind,
            ruling=fragment.ruling,
            is_continued=claim.fragment > 0,
        )
        self._shards["tables"].add(
            self._common
            | Table(grid.n_rows, grid.n_cols, cells).to_dict()
            | labels.extraction.to_dict()
            | {
                "table_id": table_id,
                "table_index": index,
                "fragment": claim.fragment,
                "n_fragments": facts.fragment_counts[index],
                "kind": fragment.kind,
                "ruling": fragment.ruling,
                "parent_index": facts.indices[context.parent] if context.parent else None,
                "has_nested": context.has_nested,
                "page_id": page_id,
                "page": view.page,
                "box_pt": _rounded(fragment.box_pt),
                "dpi": view.dpi,
                "words": [{"text": w.text, "box": w.box, "cell": w.cell} for w in words],
                "undecided": labels.undecided,
                "caption": context.caption,
                "unit": context.unit,
                "html": to_html(grid),
                "image": _image(view.pixels[y0:y1, x0:x1], table_id),
            }
        )
        return {
            "table_id": table_id,
            "kind": fragment.kind,
            "nested": context.parent is not None,
            "box": _rounded(box_px),
            "crop_box": (x0, y0, x1, y1),
        }


def _crop_box(box_px: Box, pixels: Pixels) -> tuple[int, int, int, int]:
    height, width = pixels.shape[:2]
    x0, y0, x1, y1 = box_px.clipped(Box(0, 0, width, height))
    return math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)


def _rounded(box: Box) -> Box:
    return Box(*(round(float(side), 2) for side in box))


def _image(pixels: Pixels, name: str) -> Row:
    return {"bytes": encode_png(pixels), "path": f"{name}.png"}


# MERGED stages.building.editions
# One document to the staged rows of its editions.


@dataclass(frozen=True, slots=True)
class _Pages:
    """A PDF, and what is said to be in it."""

    pdf: pymupdf.Document | None
    claims: Sequence[Claim] = ()
    rejections: Sequence[Rejection] = ()
    unlabelled: Sequence[Claim | Region] = ()
    """Repeats of a header's table, and tables that only the print has."""
    reader: PageReader = field(default_factory=PageReader)


def stage_editions(job: LabelJob, document: Document) -> None:
    """Editions that share a PDF are made in one pass over its pages."""
    by_pdf: dict[tuple[str, str], list[Edition]] = defaultdict(list)
    for edition in job.editions:
        # An interrupted build may have left it complete.
        if not all(path.exists() for path in _shards(job, edition).values()):
            own_pdf = variant_kind(edition.variant) == "fonts"
            by_pdf[edition.origin, edition.variant if own_pdf else ORIGINAL].append(edition)
    for (origin, variant), editions in by_pdf.items():
        with ExitStack() as stack:
            # Poppler reads only files.
            path = Path(stack.enter_context(TemporaryDirectory())) / STAGED_PDF
            if origin == "printed":
                pages = _printed(job, document, path, stack)
            else:
                pages = _rendered(job, document, variant, path, stack)
                for edition in editions:
                    if edition.variant == variant:
                        with atomic_file(Path(job.staging, edition.key, STAGED_PDF)) as scratch:
                            scratch.write_bytes(path.read_bytes())
            _stage_rows(job, document, pages, editions, stack)


def _shards(job: LabelJob, edition: Edition) -> dict[str, Path]:
    return {name: Path(job.staging, edition.key, f"{name}.parquet") for name in CONTENT_FOLDERS}


def _rendered(
    job: LabelJob, document: Document, variant: str, path: Path, stack: ExitStack
) -> _Pages:
    seed = None if variant == ORIGINAL else seed_of(job.settings.seed, job.sha256, variant)
    rendering = render_document(document, seed)
    path.write_bytes(rendering.pdf)
    pdf = stack.enter_context(pymupdf.open(path))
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
        pdf = stack.enter_context(pymupdf.open(path, filetype="pdf"))
    except pymupdf.FileDataError:
        return refuse("print_unreadable", f"{job.print.path} is damaged, or is not a PDF")
    if not pdf.is_pdf or pdf.needs_pass:
        return refuse("print_unreadable", f"{job.print.path} needs a password, or is not a PDF")
    reader = PageReader()
    return _Pages(pdf, *locate_tables(document, pdf, reader), reader)


def _stage_rows(
    job: LabelJob, document: Document, pages: _Pages, editions: list[Edition], stack: ExitStack
) -> None:
    facts = TableFacts.of(document, pages.claims, pages.rejections)
    writers = []
    for edition in editions:
        shards = {
            name: stack.enter_context(open_shard(path, FOLDERS[name]))
            for name, path in _shards(job, edition).items()
        }
        writers.append(rows := EditionRows(job, edition, facts, shards))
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
    printed = editions[0].origin == "printed"
    doubtful = set(_doubtful_pages(pages, facts, pages.pdf)) if printed else set()
    for number in range(len(pages.pdf)):
        lot = seed_of(job.settings.seed, job.sha256, number) % 1000 / 1000
        sampled = number not in doubtful and lot < job.settings.empty_page_share
        if claims_on[number] or (sampled and not ignored_on[number]):
            views = PageViews(pages.pdf[number], pages.reader, claims_on[number], job)
            for rows in writers:
                rows.add_page(views.of(rows.edition), ignored_on[number], number not in doubtful)


def _doubtful_pages(pages: _Pages, facts: TableFacts, pdf: pymupdf.Document) -> Iterator[int]:
    """A print's pages that may show a table which was not found, so cannot be labelled whole."""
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
    yield from (n for n in range(len(pdf)) if n not in with_tables and not pdf[n].get_text())
