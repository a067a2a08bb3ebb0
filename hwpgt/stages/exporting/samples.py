"""The tables and pages that an export takes from a dataset, and the count of those it cannot."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image

from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.runs.inputs import FILTER_COLUMNS, LAYOUT
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.execution.progress import progress
from hwpgt.formats.html import header_row_count
from hwpgt.table import Box, Table, Word

JPEG_QUALITY = 95


class Picture(NamedTuple):
    id: str
    data: bytes

    def _opened(self) -> Image.Image:
        return Image.open(io.BytesIO(self.data))

    @property
    def size_px(self) -> tuple[int, int]:
        return self._opened().size

    @property
    def file_name(self) -> str:
        return self.id + (".png" if self._opened().format == "PNG" else ".jpg")

    def as_jpeg(self) -> "Picture":
        if self._opened().format == "JPEG":
            return self
        buffer = io.BytesIO()
        self._opened().convert("RGB").save(buffer, "JPEG", quality=JPEG_QUALITY, subsampling=0)
        return Picture(self.id, buffer.getvalue())


@dataclass(frozen=True, slots=True)
class Crop:
    picture: Picture
    split: str
    table: Table
    words: Sequence[Word]
    row: Row

    @property
    def is_flagged(self) -> bool:
        return any(cell.flags for cell in self.table.cells)


@dataclass(frozen=True, slots=True)
class Page:
    picture: Picture
    split: str
    tables_px: Sequence[Box]
    frames_px: Sequence[Box]
    """Layout tables, unless they were asked for."""
    unlabelled_px: Sequence[Box]
    """Rejected tables, and those of other kinds that were not asked for."""
    row: Row


@dataclass(slots=True)
class Tally:
    written: dict[str, int] = field(default_factory=Counter)
    """By split."""
    left_out: dict[str, int] = field(default_factory=Counter)
    """By reason."""


class Samples:
    """A format reports each sample that it is given as taken or as left out."""

    def __init__(
        self, dataset: Dataset, selection: Selection, kinds: Sequence[str], keep_flagged: bool
    ) -> None:
        self._dataset, self._selection = dataset, selection
        self.kinds, self.keep_flagged = kinds, keep_flagged
        self.table_tally, self.page_tally = Tally(), Tally()
        self.without_header = 0

    def crops(self, *, gridless: bool = False) -> Iterator[Crop]:
        """`gridless` also gives those that were imported for their entities alone."""
        for row in self._rows("tables"):
            if row["kind"] not in self.kinds:
                self.table_tally.left_out[f"kind_{row['kind']}"] += 1
                continue
            if not (row["cells"] or gridless):
                self.table_tally.left_out["no_grid"] += 1
                continue
            words = [Word(w["text"], Box(*w["box"]), w["cell"]) for w in row["words"] or ()]
            picture = Picture(row["table_id"], row["image"]["bytes"])
            yield Crop(picture, row["split"], Table.from_dict(row), words, row)

    def readable_crops(self) -> Iterator[Crop]:
        """For formats in which a cell's text is all that the cell shows."""
        for crop in self.crops():
            if crop.is_flagged and not self.keep_flagged:
                self.leave_out(crop, "flagged_cells")
            else:
                yield crop

    def pages(self) -> Iterator[Page]:
        for row in self._rows("pages"):
            tables: list[Box] = []
            frames: list[Box] = []
            unlabelled = [Box(*box) for box in row["ignore"] or ()]
            for table in row["tables"]:
                unasked = frames if table["kind"] == LAYOUT else unlabelled
                (tables if table["kind"] in self.kinds else unasked).append(Box(*table["box"]))
            picture = Picture(row["page_id"], row["image"]["bytes"])
            yield Page(picture, row["split"], tables, frames, unlabelled, row)

    def take(self, sample: Crop | Page) -> None:
        self._tally(sample).written[sample.split] += 1
        if isinstance(sample, Crop) and sample.table.cells and not header_row_count(sample.table):
            self.without_header += 1

    def leave_out(self, sample: Crop | Page, reason: str) -> None:
        self._tally(sample).left_out[reason] += 1

    def _tally(self, sample: Crop | Page) -> Tally:
        return self.table_tally if isinstance(sample, Crop) else self.page_tally

    def _rows(self, folder: str) -> Iterator[Row]:
        total = sum(map(self._selection.holds, self._dataset.rows(folder, FILTER_COLUMNS)))
        return progress(filter(self._selection.holds, self._dataset.rows(folder)), folder, total)


def short_split(split: str) -> str:
    """As PubTabNet, PubTables-1M and COCO name it."""
    return "val" if split == "validation" else split
