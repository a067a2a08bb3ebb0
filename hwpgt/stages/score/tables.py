"""Each table of the truth with the parser's answer for it, on any track."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import (
    LABEL_COLUMNS,
    Scope,
    TrueDocument,
    TruePage,
    Truth,
    Unlabelled,
    images,
    true_wholes,
    truths,
)
from hwpgt.dataset.runs.pairs import Pair, Status
from hwpgt.errors import DocumentError
from hwpgt.formats.html import to_html
from hwpgt.metrics.likeness import share_in_text
from hwpgt.metrics.pages import is_ignored, match_page
from hwpgt.metrics.pairing import Paired, Printed, pair_by_content
from hwpgt.metrics.scores import TedsMode
from hwpgt.metrics.suite import NO_TABLE, TooLargeError, main_table, score_table
from hwpgt.metrics.wrong_cells import count_numbers
from hwpgt.table import UNSCORED_KINDS, Box, GridView, Table

ERRORS_LISTED = 5
ERROR_CHARACTERS = 200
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


@dataclass(frozen=True, slots=True)
class PageExtras:
    page_id: str
    extra_tables: int
    spurious_numbers: int


class Pairing:
    def __init__(
        self,
        scope: Scope,
        track: Track,
        answer: Callable[[str], Answer | None],
        grid: GridView = "canonical",
    ) -> None:
        self._grid = grid
        self._scope, self._track, self._answer = scope, track, answer
        self._pages = {page.page_id: page for page in true_wholes(scope, track)}
        self._excused: dict[str, list[Table]] = {}
        self._extras: dict[str, PageExtras] = {}

    def predictions(self) -> Iterator[tuple[Truth, Prediction]]:
        waiting: dict[str, list[Truth]] = defaultdict(list)
        for truth in truths(self._scope, self._grid):
            if self._track == "crops":
                yield truth, _for_crop(self._answer(truth.labels.table_id), truth.image_digest)
            elif page := self._pages.get(truth.labels.page_id or ""):
                waiting[page.page_id].append(truth)
                if len(waiting[page.page_id]) == len(page.tables):
                    yield from self._paired(page, waiting.pop(page.page_id))
        for page_id, held in waiting.items():
            yield from self._paired(self._pages[page_id], held)

    def page_extras(self) -> Iterator[PageExtras]:
        """For each page or PDF that the parser saw. Call it after `predictions`."""
        for page_id, page in self._pages.items():
            if page_id not in self._extras:
                self._paired(page, [])
        for pdf in images(self._scope, self._track) if self._excused else ():
            if excused := self._excused.pop(pdf.id, None):
                self._count_extras(pdf.id, _not_printed(excused, pdf.data))
        return (self._extras[page_id] for page_id in self._pages if page_id in self._extras)

    def _count_extras(self, page_id: str, tables: Sequence[Table]) -> None:
        known = self._extras.get(page_id, PageExtras(page_id, 0, 0))
        n_numbers = known.spurious_numbers + sum(map(count_numbers, tables))
        self._extras[page_id] = PageExtras(page_id, known.extra_tables + len(tables), n_numbers)

    def _paired(
        self, page: TruePage | TrueDocument, held: Sequence[Truth]
    ) -> list[tuple[Truth, Prediction]]:
        answer = self._answer(page.page_id)
        if answer is None or answer.image_digest != page.image_digest:
            return [(truth, Prediction("stale" if answer else "unpredicted")) for truth in held]
        given = [table for table in answer.parsed.tables if table.cells]
        if isinstance(page, TruePage):
            found, extras = _on_page(given, page, held)
        else:
            found, paired = _in_document(given, page, held)
            extras = paired.extra
            self._excused |= {page.page_id: paired.excused} if paired.excused else {}
        self._count_extras(page.page_id, extras)
        # The page's text is no one table's HTML, so it is kept only to explain a failure.
        raw, error = answer.parsed.raw, answer.parsed.error
        missed = _answered(
            NO_TABLE, (), raw[:PAGE_RAW_CHARACTERS] if raw and error else None, error
        )
        tables = (found.get(truth.labels.table_id, NO_TABLE) for truth in held)
        return [
            (truth, Prediction("predicted", table) if table.cells else missed)
            for truth, table in zip(held, tables, strict=True)
        ]


def _for_crop(answer: Answer | None, image_digest: str) -> Prediction:
    if answer is None or answer.image_digest != image_digest:
        return Prediction("stale" if answer else "unpredicted")
    table, extras = main_table(answer.parsed.tables)
    return _answered(table, extras, answer.parsed.raw, answer.parsed.error)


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


def _answered(
    table: Table, extras: Sequence[Table], raw: str | None, error: str | None
) -> Prediction:
    status: Status = "predicted" if table.cells else "failed" if error else "missed"
    return Prediction(status, table, extras, raw, error)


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
    )


def written_html(table: Table, raw: str | None) -> str:
    """The table's HTML as it was written, with its wrappers and inline tags, if it was HTML."""
    if not table.cells:
        return ""
    return raw if raw and raw.lower().count("<table") == 1 else to_html(table)
