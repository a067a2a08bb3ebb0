"""Each table of the truth with the parser's answer for it, on either track."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from hwpgt.dataset.runs.answers import Answer
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import LABEL_COLUMNS, Scope, TruePage, Truth, true_pages, truths
from hwpgt.dataset.runs.pairs import Pair, Status
from hwpgt.formats.html import to_html
from hwpgt.metrics.pages import match_page
from hwpgt.metrics.scores import TedsMode
from hwpgt.metrics.suite import NO_TABLE, TooLargeError, main_table, score_table
from hwpgt.metrics.wrong_cells import count_numbers
from hwpgt.table import Box, GridView, Table

ERRORS_LISTED = 5
ERROR_CHARACTERS = 200
NO_BOXES = "the tables have no boxes, which the page track needs"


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
        pages = true_pages(scope) if track == "pages" else ()
        self._pages = {page.page_id: page for page in pages}
        self._last_page: tuple[str, dict[str, Prediction]] = ("", {})

    def predictions(self) -> Iterator[tuple[Truth, Prediction]]:
        for truth in truths(self._scope, self._grid):
            table_id, page_id = truth.labels.table_id, truth.labels.page_id
            if self._track == "crops":
                yield truth, _for_crop(self._answer(table_id), truth.image_digest)
            elif page_id in self._pages:
                if self._last_page[0] != page_id:
                    page = self._pages[page_id]
                    self._last_page = page_id, _for_page(self._answer(page_id), page)[0]
                yield truth, self._last_page[1][table_id]

    def page_extras(self) -> Iterator[PageExtras]:
        """For each page that the parser saw."""
        for page_id, page in self._pages.items():
            if (answer := self._answer(page_id)) and answer.image_digest == page.image_digest:
                extras = _for_page(answer, page)[1]
                yield PageExtras(page_id, len(extras), sum(map(count_numbers, extras)))


def _for_crop(answer: Answer | None, image_digest: str) -> Prediction:
    if answer is None or answer.image_digest != image_digest:
        return Prediction("stale" if answer else "unpredicted")
    table, extras = main_table(answer.parsed.tables)
    return _answered(table, extras, answer.parsed.raw, answer.parsed.error)


def _for_page(answer: Answer | None, page: TruePage) -> tuple[dict[str, Prediction], list[Table]]:
    if answer is None or answer.image_digest != page.image_digest:
        prediction = Prediction("stale" if answer else "unpredicted")
        return {table.table_id: prediction for table in page.tables}, []
    tables = [table for table in answer.parsed.tables if table.cells]
    boxes = [table.box for table in tables]
    match = match_page(
        [table.box_px for table in page.tables],
        [table.is_unscored for table in page.tables],
        boxes,
        page.ignore_px,
    )
    error = answer.parsed.error or (NO_BOXES if boxes and not any(boxes) else None)
    predictions = {}
    for index, true_table in enumerate(page.tables):
        found = tables[match.found[index]] if index in match.found else NO_TABLE
        # The page's text is no one table's HTML, so it is kept only to explain a failure.
        fault = None if found.cells else error
        raw = answer.parsed.raw if fault else None
        table = _in_crop(found, true_table.crop_box_px)
        predictions[true_table.table_id] = _answered(table, (), raw, fault)
    return predictions, [tables[index] for index in match.extra]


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
