"""One document to the staged rows of its editions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pymupdf

from hwpgt.dataset.parts import CONTENT_FOLDERS, STAGED_PDF
from hwpgt.dataset.records import Edition
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import atomic_file, open_shard
from hwpgt.dataset.store import ORIGINAL
from hwpgt.hwp.document import Document
from hwpgt.hwp.walk import all_tables
from hwpgt.render.pdf import render_document
from hwpgt.stages.building.jobs import LabelJob, unchanged_bytes
from hwpgt.stages.building.rows import EditionRows, TableFacts
from hwpgt.stages.building.settings import variant_kind
from hwpgt.stages.building.views import PageViews, seed_of
from hwpgt.table import Box
from hwpgt.truth.claims import Claim, Rejection
from hwpgt.truth.pdf_page import PageReader
from hwpgt.truth.printed.leftovers import Region
from hwpgt.truth.printed.locate import locate_tables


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
