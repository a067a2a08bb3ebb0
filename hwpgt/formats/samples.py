"""What every export format is given: the crops and pages to write, and a tally to report to."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from PIL import Image

from hwpgt.formats.html import header_row_count
from hwpgt.table import UNSCORED_KINDS, Box, Table, Word

JPEG_QUALITY = 95

Row = dict[str, Any]


class RowWriter(Protocol):
    def add(self, row: Mapping[str, Any]) -> None: ...


class Source(Protocol):
    """The dataset that is exported. `folder` is "tables" or "pages"."""

    def rows(self, folder: str) -> Iterator[Row]:
        """The rows that the user selected."""

    def open_shard(self, path: Path, folder: str) -> AbstractContextManager[RowWriter]:
        """Open a new Parquet file that has the folder's columns."""


class Picture(NamedTuple):
    """An encoded image, with the id of its table or page."""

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
    """The image of one table, with its labels."""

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
    """The image of one page, with the boxes of its tables."""

    picture: Picture
    split: str
    tables_px: Sequence[Box]
    frames_px: Sequence[Box]
    """These are the layout tables, unless those were asked for."""
    unlabelled_px: Sequence[Box]
    """These are the rejected tables, and those of other kinds that were not asked for."""
    row: Row


@dataclass(slots=True)
class Tally:
    """How many samples were written to each split, and how many were left out for each reason."""

    written: dict[str, int] = field(default_factory=Counter)
    left_out: dict[str, int] = field(default_factory=Counter)


class Samples:
    """A format loops over `readable_crops()`, `crops()` or `pages()`, and writes its own files.

    It calls `take` or `leave_out` for each, which only count.
    """

    def __init__(self, source: Source, kinds: Sequence[str], keep_flagged: bool) -> None:
        self.source, self.kinds, self.keep_flagged = source, kinds, keep_flagged
        self.table_tally, self.page_tally = Tally(), Tally()
        self.without_header = 0

    def crops(self, *, gridless: bool = False) -> Iterator[Crop]:
        """`gridless` also gives those that were imported for their entities alone."""
        for row in self.source.rows("tables"):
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
        """The crops whose text says all that they show, and with `keep_flagged` the others."""
        for crop in self.crops():
            if crop.is_flagged and not self.keep_flagged:
                self.leave_out(crop, "flagged_cells")
            else:
                yield crop

    def pages(self) -> Iterator[Page]:
        for row in self.source.rows("pages"):
            tables: list[Box] = []
            frames: list[Box] = []
            unlabelled = [Box(*box) for box in row["ignore"] or ()]
            for table in row["tables"]:
                unasked = frames if table["kind"] in UNSCORED_KINDS else unlabelled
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


def short_split(split: str) -> str:
    """The split's name in PubTabNet, PubTables-1M, COCO and SPADE."""
    return "val" if split == "validation" else split


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
