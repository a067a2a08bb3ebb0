"""Each table of the truth with the parser's answer for it, on any track."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import pyarrow as pa

from hwpgt.dataset.runs.answers import answer_of
from hwpgt.dataset.runs.folder import RUN_PAGES
from hwpgt.dataset.runs.pairs import PAIRS, Pair, Status
from hwpgt.dataset.runs.truth import LABEL_COLUMNS, TrueDocument, TruePage, Truth, Unlabelled
from hwpgt.dataset.shards import Row
from hwpgt.errors import DocumentError
from hwpgt.formats.html import to_html
from hwpgt.metrics.likeness import share_in_text
from hwpgt.metrics.pages import is_ignored, match_page
from hwpgt.metrics.pairing import Paired, Printed, pair_by_content
from hwpgt.metrics.scores import TedsMode
from hwpgt.metrics.suite import NO_TABLE, TooLargeError, main_table, score_table
from hwpgt.metrics.wrong_cells import count_numbers
from hwpgt.stages.score.cases import Case
from hwpgt.table import UNSCORED_KINDS, Box, GridView, Parsed, Table

PAGE_RAW_CHARACTERS = 4000
MIN_SHARE_PRINTED = 0.5
"""A table with less of its text in the PDF is an invention, whatever its place."""


@dataclass(frozen=True, slots=True)
class Prediction:
    status: Status
    table: Table = NO_TABLE
    extras: Sequence[Table] = ()
    raw: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PageExtras:
    page_id: str
    extra_tables: int
    spurious_numbers: int
    extras: list[Row]
    pair_digest: str


def score_cases(teds: TedsMode, grid: GridView, cases: Sequence[Case]) -> tuple[pa.Table, pa.Table]:
    """Return the rows of a run's `pairs/` and `pages/`. This is a worker's job."""
    pairs, pages = [], []
    for case in cases:
        predictions, extras = pair_case(case, grid)
        for (truth, prediction), digest in zip(predictions, case.pair_digests, strict=True):
            pairs.append(replace(to_pair(truth, prediction, teds), pair_digest=digest).to_row())
        pages += [asdict(extras)] if extras else []
    return pa.Table.from_pylist(pairs, PAIRS), pa.Table.from_pylist(pages, RUN_PAGES)


def pair_case(
    case: Case, grid: GridView = "canonical"
) -> tuple[list[tuple[Truth, Prediction]], PageExtras | None]:
    """Pair each table, and count what else was found on a page or in a PDF that the parser saw."""
    held = [table.read(grid) for table in case.tables]
    if not case.answer:
        unseen = Prediction("stale" if case.is_stale else "unpredicted")
        return [(truth, unseen) for truth in held], None
    parsed = answer_of(case.answer | {"words_json": None}).parsed
    if not case.whole:
        return [(held[0], _answered(*main_table(parsed.tables), parsed))], None
    predictions, extras = _in_whole(parsed, case.whole, held)
    n_numbers = sum(map(count_numbers, extras))
    stored = [table.to_dict() | {"box": table.box and list(table.box)} for table in extras]
    counted = PageExtras(case.whole.page_id, len(extras), n_numbers, stored, case.digest)
    return list(zip(held, predictions, strict=True)), counted


def _in_whole(
    parsed: Parsed, whole: TruePage | TrueDocument, held: Sequence[Truth]
) -> tuple[list[Prediction], list[Table]]:
    given = [table for table in parsed.tables if table.cells]
    if isinstance(whole, TruePage):
        found, extras = _on_page(given, whole, held)
    else:
        found, paired = _in_document(given, whole, held)
        extras = [*paired.extra]
        extras += _not_printed(paired.excused, whole.pdf.read()["bytes"]) if paired.excused else []
    # The page's text is no one table's HTML, so it is kept only to explain a failure.
    raw = parsed.raw[:PAGE_RAW_CHARACTERS] if parsed.raw and parsed.error else None
    missed = _answered(NO_TABLE, (), replace(parsed, raw=raw))
    tables = (found.get(truth.labels.table_id, NO_TABLE) for truth in held)
    return [Prediction("predicted", table) if table.cells else missed for table in tables], extras


def _on_page(
    tables: Sequence[Table], page: TruePage, held: Sequence[Truth]
) -> tuple[dict[str, Table], list[Table]]:
    """Return the table for each id, and the extras. Those with no box get what the rest leave."""
    boxed = [table for table in tables if table.box]
    match = match_page(
        [table.box_px for table in page.tables],
        [table.is_unscored for table in page.tables],
        [table.box for table in boxed],
        page.ignore_px,
    )
    found = {page.tables[true].table_id: boxed[index] for true, index in match.found.items()}
    extras = [boxed[index] for index in match.extra]
    if unboxed := [table for table in tables if not table.box]:
        left = {t.labels.table_id: t for t in held if t.labels.table_id not in found}
        places = [(table.box_px, table.table_id) for table in page.tables if table.table_id in left]
        places += [
            (region, "")
            for region in page.ignore_px
            if not any(is_ignored(table.box, [region]) for table in boxed)
        ]
        ids = [table_id for _, table_id in sorted(places, key=lambda p: (p[0].y0, p[0].x0))]
        paired = pair_by_content([_printed(left[i]) if i else Printed(None) for i in ids], unboxed)
        found |= {ids[index]: table for index, table in paired.found.items()}
        extras += paired.extra
    crops_px = {table.table_id: table.crop_box_px for table in page.tables}
    return {i: _in_crop(table, crops_px[i]) for i, table in found.items()}, extras


def _in_document(
    tables: Sequence[Table], document: TrueDocument, held: Sequence[Truth]
) -> tuple[dict[str, Table], Paired]:
    """Boxes are not used, since a tool's may be on any page and in any frame."""
    labels = (truth.labels for truth in held)
    places = [
        *(Unlabelled(n.table_index, n.fragment, n.page) for n in labels),
        *document.unlabelled,
    ]
    printed = [_printed(truth, truth.labels.kind in UNSCORED_KINDS) for truth in held]
    printed += [Printed(None, each.table_index, each.fragment) for each in document.unlabelled]
    # A table that was not found in a print is taken to follow the one before it.
    page, pages = 0, {}
    for n in sorted(range(len(places)), key=lambda n: (places[n][0], places[n].fragment or 0)):
        pages[n] = page = page if (own := places[n].page) is None else own
    order = sorted(pages, key=lambda n: pages[n])
    unboxed = [replace(t, cells=tuple(replace(c, box=None) for c in t.cells)) for t in tables]
    paired = pair_by_content([printed[n] for n in order], unboxed)
    return {held[order[n]].labels.table_id: table for n, table in paired.found.items()}, paired


def _not_printed(tables: Sequence[Table], pdf: bytes) -> list[Table]:
    # Imported here, so that scoring images does not wait for MuPDF.
    from hwpgt.pdf.document import open_whole_pdf, page_text

    try:
        with open_whole_pdf(pdf) as opened:
            text = "".join(map(page_text, opened.pages()))
    except DocumentError:
        text = ""
    shares = share_in_text(tables, text)
    return [table for table, share in zip(tables, shares, strict=True) if share < MIN_SHARE_PRINTED]


def _printed(truth: Truth, may_repeat: bool = False) -> Printed:
    return Printed(truth.table, truth.labels.table_index, truth.labels.fragment, may_repeat)


def _answered(table: Table, extras: Sequence[Table], parsed: Parsed) -> Prediction:
    status: Status = "predicted" if table.cells else "failed" if parsed.error else "missed"
    return Prediction(status, table, extras, parsed.raw, parsed.error, parsed.warnings)


def _in_crop(table: Table, crop_px: Box) -> Table:
    cells = (replace(c, box=c.box and c.box.moved(-crop_px.x0, -crop_px.y0)) for c in table.cells)
    return replace(table, cells=tuple(cells))


def to_pair(truth: Truth, prediction: Prediction, teds: TedsMode) -> Pair:
    html = None
    if teds == "pubtabnet":
        html = (truth.html or to_html(truth.table), written_html(prediction.table, prediction.raw))
    try:
        scores = score_table(truth.table, prediction.table, prediction.extras, html)
    except TooLargeError as error:
        return to_pair(truth, Prediction("failed", raw=prediction.raw, error=str(error)), teds)
    return Pair(
        **{column: getattr(truth.labels, column) for column in LABEL_COLUMNS},
        has_merged_cells=len(truth.table.cells) < truth.table.n_rows * truth.table.n_cols,
        status=prediction.status,
        error=prediction.error,
        truth_digest=truth.digest,
        scores=scores,
        truth=truth.table,
        prediction=prediction.table,
        raw=prediction.raw,
        warnings=prediction.warnings,
    )


def written_html(table: Table, raw: str | None) -> str:
    """The table's HTML as it was written, with its wrappers and inline tags, if it was HTML."""
    if not table.cells:
        return ""
    return raw if raw and raw.lower().count("<table") == 1 else to_html(table)
