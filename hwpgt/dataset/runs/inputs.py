"""The dataset as a run sees it: images to parse, in batches, and truth to compare with."""

import hashlib
import io
import json
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow.parquet as pq
from PIL import Image

from hwpgt.dataset.runs.info import EVERYTHING, Selection, Track, WordSource
from hwpgt.dataset.runs.pdfs import PDF_FOLDER, PdfFile, PdfView
from hwpgt.dataset.shards import Row, parquet_file, read_shard, reading
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.table import UNSCORED_KINDS, Box, Cell, GridView, Table

FILTER_COLUMNS = ("origin", "split", "variant")
BATCH_IMAGES = 32
BATCH_PDFS = 8
NOT_LABELLED = "not_labelled"
"""The reason for a row that was built in format 1, or imported without entities."""
SCOPE_COLUMNS = (*FILTER_COLUMNS, "sha256")
FOLDERS: dict[Track, str] = {"crops": "tables", "pages": "pages", "documents": PDF_FOLDER}
ID_COLUMNS: dict[Track, str] = {"crops": "table_id", "pages": "page_id", "documents": "page_id"}
INPUT_COLUMNS: dict[WordSource, str] = {"image": "image", "truth": "words"}


class TruthSource(Protocol):
    """A dataset, or a stored baseline's copy of a part of one."""

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]: ...


def track_view(dataset: Dataset, track: Track, needed: Selection | None = None) -> TruthSource:
    """Return the dataset with the folder that this track reads. `needed` is as in PdfView."""
    return PdfView(dataset, needed) if track == "documents" else dataset


@dataclass(frozen=True, slots=True)
class Scope:
    """The rows that a run is scored on."""

    source: TruthSource
    selection: Selection = EVERYTHING
    left_out: frozenset[str] = frozenset()
    """The SHA-256 of each document that the run's weights learnt from."""

    def holds(self, row: Row) -> bool:
        return self.selection.holds(row) and row["sha256"] not in self.left_out

    def rows(self, folder: str, *columns: str) -> Iterator[Row]:
        return filter(self.holds, self.source.rows(folder, sorted({*SCOPE_COLUMNS, *columns})))

    def image_ids(self, track: Track) -> Iterator[str]:
        return (row[ID_COLUMNS[track]] for row in self.rows(FOLDERS[track], ID_COLUMNS[track]))

    def count_left_out(self) -> int:
        """How many selected tables are left out, apart from the unscored kinds."""
        rows = Scope(self.source, self.selection).rows("tables", "kind") if self.left_out else ()
        return sum(
            row["sha256"] in self.left_out and row["kind"] not in UNSCORED_KINDS for row in rows
        )


@dataclass(frozen=True, slots=True)
class SourceImage:
    id: str
    """It is the id of a table, a page or a PDF, by the track."""
    file_name: str | None
    data: bytes
    digest: str
    """It hashes the file's bytes, which is quick. `pixel_digest` outlasts a new encoder."""
    is_pdf: bool = False

    @classmethod
    def of(cls, row: Row, id_column: str) -> "SourceImage":
        name = row["image"]["path"]
        is_pdf = id_column != ID_COLUMNS["crops"] and (name or "").lower().endswith(".pdf")
        return cls(row[id_column], name, row["image"]["bytes"], image_digest(row), is_pdf)

    def pixel_digest(self) -> str | None:
        """A PDF has none, and is known by its bytes alone."""
        return None if self.is_pdf else pixel_digest(self.pixels())

    def size_px(self) -> tuple[int, int] | None:
        return None if self.is_pdf else Image.open(io.BytesIO(self.data)).size

    def pixels(self) -> Image.Image:
        """Decode the image as a parser gets it."""
        return Image.open(io.BytesIO(self.data)).convert("RGB")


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
    image_digest: str
    digest: str
    """It changes with anything that a score depends on: cells, kind or pixels."""


@dataclass(frozen=True, slots=True)
class EntityTruth:
    labels: Labels
    extraction: Extraction
    undecided: str | None
    has_grid: bool
    input_digest: str
    """It hashes what an extraction starts from: the image, or the true words."""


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


def count_images(dataset: Dataset, track: Track, selection: Selection) -> int:
    """Raises if no image is selected, or if a filter names a value that the dataset lacks."""
    folder = FOLDERS[track]
    source = track_view(dataset, track, selection)
    counts = Counter(tuple(row.items()) for row in source.rows(folder, FILTER_COLUMNS))
    rows = [dict(items) for items in counts]
    if not rows:
        raise HwpgtError(f"{dataset.root} has no {folder}.")
    for column, values in selection.filters().items():
        present = sorted({str(row[column]) for row in rows})
        if absent := [value for value in values if value not in present]:
            raise HwpgtError(
                f"{dataset.root} has no {folder} of {column} {absent[0]!r}, "
                f"only of {', '.join(present)}."
            )
    if not (count := sum(n for items, n in counts.items() if selection.holds(dict(items)))):
        raise HwpgtError(f"{dataset.root} has no {folder} of {selection}.")
    return count


def images(scope: Scope, track: Track) -> Iterator[SourceImage]:
    rows = scope.rows(FOLDERS[track], ID_COLUMNS[track], "image")
    return (SourceImage.of(row, ID_COLUMNS[track]) for row in rows)


def truths(scope: Scope, grid: GridView = "canonical") -> Iterator[Truth]:
    columns = [*LABEL_COLUMNS, "n_rows", "n_cols", "cells", "html", "image"]
    for row in scope.rows("tables", *columns, *(["native_cells"] if grid == "native" else [])):
        if not row["cells"]:
            # Imported for its entities alone.
            continue
        table, html, pixels = Table.from_dict(row), row["html"], image_digest(row)
        # An imported row, or one from before format 3, has only one grid.
        if native := row.get("native_cells"):
            cells = tuple(map(Cell.from_dict, native))
            table = Table(max(c.rows.stop for c in cells), max(c.cols.stop for c in cells), cells)
            html = None
        digest = stable_id(json.dumps(native or row["cells"]), row["kind"], pixels)
        yield Truth(Labels(*(row[column] for column in LABEL_COLUMNS)), table, html, pixels, digest)


def entity_truths(scope: Scope, words: WordSource) -> Iterator[EntityTruth]:
    """The entity labels of the `data` and `form` tables."""
    columns = (*LABEL_COLUMNS, INPUT_COLUMNS[words], "entities", "links", "undecided", "n_rows")
    for row in scope.rows("tables", *columns):
        if row["kind"] not in UNSCORED_KINDS:
            labels = Labels(*(row[column] for column in LABEL_COLUMNS))
            extraction, digest = Extraction.from_dict(row), input_digest(row, words)
            yield EntityTruth(labels, extraction, undecided_reason(row), row["n_rows"] > 0, digest)


def undecided_reason(row: Row) -> str | None:
    """Why a table has no true classes, if it has none."""
    return NOT_LABELLED if row["entities"] is None else row["undecided"]


def input_digest(row: Row, words: WordSource) -> str:
    return image_digest(row) if words == "image" else stable_id(json.dumps(row["words"]))


def true_wholes(scope: Scope, track: Track) -> Iterable[TruePage | TrueDocument]:
    """Return the pages or the PDFs in which this track's parser must find the tables."""
    return (
        {"pages": _true_pages, "documents": _true_documents}[track](scope)
        if track != "crops"
        else ()
    )


def _true_documents(scope: Scope) -> Iterator[TruePage | TrueDocument]:
    for row in scope.rows(PDF_FOLDER, "page_id", "tables", "unlabelled", "image"):
        ids = tuple(table["table_id"] for table in row["tables"])
        unlabelled = tuple(Unlabelled(**place) for place in row["unlabelled"])
        yield TrueDocument(row["page_id"], ids, unlabelled, image_digest(row))


def _true_pages(scope: Scope) -> Iterator[TruePage | TrueDocument]:
    for row in scope.rows("pages", "page_id", "tables", "ignore", "image"):
        tables = tuple(
            PageTable(
                t["table_id"], t["kind"] in UNSCORED_KINDS, Box(*t["box"]), Box(*t["crop_box"])
            )
            for t in row["tables"]
        )
        ignore = tuple(Box(*box) for box in row["ignore"] or ())
        yield TruePage(row["page_id"], tables, ignore, image_digest(row))


def image_digest(row: Row) -> str:
    return hashlib.sha256(row["image"]["bytes"]).hexdigest()[:20]


def pixel_digest(pixels: Image.Image) -> str:
    """It begins with the size, which rules out most other images without decoding them."""
    return f"{size_name(pixels.size)}:{hashlib.sha256(pixels.tobytes()).hexdigest()[:20]}"


def size_name(size_px: Iterable[int]) -> str:
    return "x".join(map(str, size_px))


class ImageBatch(NamedTuple):
    """Images named by their place in a shard, so that a job passes a path and no pixels."""

    shard: Path
    id_column: str
    rows: Sequence[int]
    """The rows' numbers, in ascending order."""

    def read(self) -> list[SourceImage]:
        """If a build has replaced the shard these may be other images, but under their own ids."""
        rows = self.columns(self.id_column, "image")
        return [SourceImage.of(row, self.id_column) for row in rows]

    def columns(self, *names: str) -> Iterator[Row]:
        stat = self.shard.stat()
        shard, start = _opened(self.shard, stat.st_ino, stat.st_mtime_ns), 0
        for group in range(shard.num_row_groups):
            end = start + shard.metadata.row_group(group).num_rows
            if wanted := [row - start for row in self.rows if start <= row < end]:
                with reading(self.shard):
                    rows = shard.read_row_group(group, names).take(wanted).to_pylist()
                yield from rows
            if (start := end) > self.rows[-1]:
                return


class PdfBatch(NamedTuple):
    """PDFs named by their paths."""

    rows: Sequence[PdfFile]

    def read(self) -> list[SourceImage]:
        rows = ({"page_id": file.id, "image": file.read()} for file in self.rows)
        return [SourceImage.of(row, "page_id") for row in rows]


Batch = ImageBatch | PdfBatch


def pdf_batches(
    dataset: Dataset, scope: Scope, is_done: Callable[[SourceImage], bool] | None
) -> list[PdfBatch]:
    """Return the PDFs that are due. Raises HwpgtError if one of the scope's is not there."""
    files = PdfView(dataset, scope.selection).files
    due = [files[pdf.id] for pdf in images(scope, "documents") if not (is_done and is_done(pdf))]
    return [PdfBatch(due[start : start + BATCH_PDFS]) for start in range(0, len(due), BATCH_PDFS)]


def batches_of(
    shards: Iterable[Path], id_column: str, columns: Sequence[str], is_due: Callable[[Row], bool]
) -> list[ImageBatch]:
    """The rows that are due, as `is_due` judges them by their id and these columns."""
    batches = []
    for shard in shards:
        rows = enumerate(read_shard(shard, sorted({id_column, *columns})))
        due = array("I", (index for index, row in rows if is_due(row)))
        for start in range(0, len(due), BATCH_IMAGES):
            batch = due[start : start + BATCH_IMAGES]
            batches.append(ImageBatch(shard.absolute(), id_column, batch))
    return batches


@lru_cache(maxsize=1)
def _opened(shard: Path, *_version: int) -> pq.ParquetFile:
    """A large shard takes longer to open than a batch takes to read."""
    return parquet_file(shard)
