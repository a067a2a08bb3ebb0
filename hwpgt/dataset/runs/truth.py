"""The labels that a run is scored on. Each is known by digests, and read only to be scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hwpgt.dataset.runs.digests import CHANGED, DIGESTS, STORED, StoredRow, digest_of
from hwpgt.dataset.runs.info import Track, WordSource
from hwpgt.dataset.runs.inputs import INPUT_DIGESTS
from hwpgt.dataset.runs.pdfs import PDF_FOLDER, PdfFile
from hwpgt.dataset.runs.scope import Scope
from hwpgt.dataset.shards import Row
from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.metrics.scores import TedsMode
from hwpgt.table import UNSCORED_KINDS, Box, Cell, GridView, Table

NOT_LABELLED = "not_labelled"
"""The reason for a row that was built in format 1, or imported without entities."""


@dataclass(frozen=True, slots=True)
class Labels:
    """Where a table comes from and what it is like."""

    table_id: str
    source: str
    table_index: int
    fragment: int
    page: int | None
    page_id: str | None
    origin: str
    variant: str
    kind: str
    ruling: str | None
    split: str


LABEL_COLUMNS = tuple(Labels.__dataclass_fields__)


@dataclass(frozen=True, slots=True)
class Truth:
    labels: Labels
    table: Table
    html: str | None
    """It is the HTML as stored, which the native grid lacks."""
    digest: str


@dataclass(frozen=True, slots=True)
class TruthKey:
    """A true table whose cells have not been read. Its `repr` changes whenever its scores may."""

    labels: Labels
    image_digest: str
    digest: str
    """It changes with the cells, the kind or the pixels."""
    html_digest: str | None
    """It is set only if TEDS reads the stored HTML."""
    stored: StoredRow = field(repr=False)

    def read(self, grid: GridView) -> Truth:
        native = ["native_cells"] if grid == "native" else []
        row = self.stored.columns("n_rows", "n_cols", "cells", "html", "kind", *native)
        if DIGESTS[f"{grid}_digest"].of(row | {"image_digest": self.image_digest}) != self.digest:
            raise HwpgtError(CHANGED)
        table, html = Table.from_dict(row), row["html"]
        # An imported row, or one from before format 3, has only one grid.
        if row.get("native_cells"):
            cells = tuple(map(Cell.from_dict, row["native_cells"]))
            table = Table(max(c.rows.stop for c in cells), max(c.cols.stop for c in cells), cells)
            html = None
        return Truth(self.labels, table, html, self.digest)


@dataclass(frozen=True, slots=True)
class EntityTruth:
    extraction: Extraction
    undecided: str | None
    has_grid: bool


@dataclass(frozen=True, slots=True)
class EntityKey:
    """A table's entity labels, unread. Its `repr` changes whenever its scores may."""

    labels: Labels
    digest: str
    input_digest: str
    """It hashes what an extraction starts from: the image, or the true words and grid."""
    stored: StoredRow = field(repr=False)

    def read(self) -> EntityTruth:
        row = self.stored.columns(*DIGESTS["entities_digest"].columns)
        if digest_of("entities_digest", row) != self.digest:
            raise HwpgtError(CHANGED)
        return EntityTruth(Extraction.from_dict(row), undecided_reason(row), row["n_rows"] > 0)


@dataclass(frozen=True, slots=True)
class PageTable:
    table_id: str
    is_unscored: bool
    box_px: Box
    crop_box_px: Box


@dataclass(frozen=True, slots=True)
class TruePage:
    page_id: str
    tables: tuple[PageTable, ...]
    ignore_px: tuple[Box, ...]
    image_digest: str


class Unlabelled(NamedTuple):
    """A rejected fragment. One that was not found in a print has no page, and may be a table."""

    table_index: int
    fragment: int | None
    page: int | None


@dataclass(frozen=True, slots=True)
class TrueDocument:
    page_id: str
    """This is the id of the PDF."""
    tables: tuple[str, ...]
    unlabelled: tuple[Unlabelled, ...]
    image_digest: str
    pdf: StoredRow | PdfFile = field(repr=False)


def truth_keys(scope: Scope, teds: TedsMode, grid: GridView) -> Iterator[TruthKey]:
    """The tables that have a grid, as a form that was imported for its entities may not."""
    digests = ["image_digest", f"{grid}_digest", *["html_digest"] * (teds == "pubtabnet")]
    for row in scope.rows("tables", *LABEL_COLUMNS, *digests, STORED):
        if digest := row[f"{grid}_digest"]:
            html_digest = row.get("html_digest")
            yield TruthKey(_labels(row), row["image_digest"], digest, html_digest, row[STORED])


def entity_keys(scope: Scope, words: WordSource) -> Iterator[EntityKey]:
    """The entity labels of the `data` and `form` tables."""
    given = INPUT_DIGESTS[words]
    for row in scope.rows("tables", *LABEL_COLUMNS, given, "entities_digest", STORED):
        if row["kind"] not in UNSCORED_KINDS:
            yield EntityKey(_labels(row), row["entities_digest"], row[given], row[STORED])


def _labels(row: Row) -> Labels:
    return Labels(*(row[column] for column in LABEL_COLUMNS))


def undecided_reason(row: Row) -> str | None:
    """Why a table has no true classes, if it has none."""
    return NOT_LABELLED if row["entities"] is None else row["undecided"]


def true_wholes(scope: Scope, track: Track) -> Iterable[TruePage | TrueDocument]:
    """Return the pages or the PDFs in which this track's parser must find the tables."""
    return (
        {"pages": _true_pages, "documents": _true_documents}[track](scope)
        if track != "crops"
        else ()
    )


def _true_documents(scope: Scope) -> Iterator[TruePage | TrueDocument]:
    for row in scope.rows(PDF_FOLDER, "page_id", "tables", "unlabelled", "image_digest", STORED):
        ids = tuple(table["table_id"] for table in row["tables"])
        unlabelled = tuple(Unlabelled(**place) for place in row["unlabelled"])
        yield TrueDocument(row["page_id"], ids, unlabelled, row["image_digest"], row[STORED])


def _true_pages(scope: Scope) -> Iterator[TruePage | TrueDocument]:
    for row in scope.rows("pages", "page_id", "tables", "ignore", "image_digest"):
        tables = tuple(
            PageTable(
                t["table_id"], t["kind"] in UNSCORED_KINDS, Box(*t["box"]), Box(*t["crop_box"])
            )
            for t in row["tables"]
        )
        ignore = tuple(Box(*box) for box in row["ignore"] or ())
        yield TruePage(row["page_id"], tables, ignore, row["image_digest"])
