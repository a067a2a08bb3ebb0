"""What an export format is made of: an `Exporter`, and the batches of samples that it is given."""

from __future__ import annotations

import io
import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TextIO

from PIL import Image

from hwpgt.entities import Extraction
from hwpgt.formats.headers import has_roles, heading_rows, with_linked_roles
from hwpgt.formats.stored_images import decode_rgb
from hwpgt.table import UNSCORED_KINDS, Box, Cell, Table, Word

if TYPE_CHECKING:
    import pyarrow as pa

_JPEG_QUALITY = 95
_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg"}


# What is read


class Rows(Protocol):
    """A few rows of `tables/` or `pages/`. Only the columns that are asked for are read."""

    def values(self, column: str) -> Sequence[Any]: ...

    def whole(self) -> pa.Table:
        """Return every column of the present dataset format."""

    def only(self, places: Iterable[int]) -> Rows: ...


class Source(Protocol):
    """One batch of the rows that the user selected."""

    @property
    def number(self) -> int:
        """The batches of a folder count from 0, however many workers there are."""

    def rows(self, folder: str) -> Iterator[Rows]:
        """Yield the batch's rows, if they are of this folder: "tables" or "pages"."""

    def tables_of_pages(self, ids: Collection[str]) -> Iterator[Rows]:
        """Yield the rows of these tables, which are on the batch's pages."""


class Picture:
    """An encoded image. Exports pass its bytes on, since decoding takes longer than all else."""

    def __init__(self, id: str, data: bytes) -> None:
        self.data = data
        self.image = Image.open(io.BytesIO(data))
        """Opening reads only the header."""
        kind = str(self.image.format)
        self.file_name = f"{id}.{_SUFFIXES.get(kind, kind.lower())}"

    def as_jpeg(self) -> bytes:
        if self.file_name.endswith(".jpg"):
            return self.data
        decode_rgb(self.data).save(
            jpeg := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY, subsampling=0
        )
        return jpeg.getvalue()


class Sample:
    """One row. `sample[column]` is its value there."""

    id_column: ClassVar[str]

    def __init__(self, rows: Rows, place: int) -> None:
        self.rows, self.place = rows, place
        self.id: str = self[self.id_column]
        self.split: str = self["split"]

    def __getitem__(self, column: str) -> Any:
        return self.rows.values(column)[self.place]

    @cached_property
    def picture(self) -> Picture:
        return Picture(self.id, self["image"]["bytes"])


class Crop(Sample):
    """The image of one table, with its labels."""

    id_column = "table_id"

    @cached_property
    def table(self) -> Table:
        cells = tuple(map(Cell.from_dict, self["cells"] or ()))
        table = Table(self["n_rows"], self["n_cols"], cells)
        if cells and not has_roles(table) and not self["undecided"] and self["entities"]:
            return with_linked_roles(table, self.words, self.extraction)
        return table

    @cached_property
    def heading_rows(self) -> int:
        return heading_rows(self.table)

    @cached_property
    def words(self) -> list[Word]:
        return [Word(w["text"], Box(*w["box"]), w["cell"]) for w in self["words"] or ()]

    @cached_property
    def extraction(self) -> Extraction:
        return Extraction.from_dict({name: self[name] for name in ("entities", "links")})

    @property
    def is_flagged(self) -> bool:
        return any(cell.flags for cell in self.table.cells)


class Page(Sample):
    """The image of one page, with the boxes of its tables."""

    id_column = "page_id"

    def __init__(self, rows: Rows, place: int, kinds: Sequence[str]) -> None:
        super().__init__(rows, place)
        self.tables_px: dict[str, Box] = {}
        """These are the tables that were asked for, by their ids."""
        self.frames_px: list[Box] = []
        """These are the layout tables and diagrams, unless those were asked for."""
        self.unlabelled_px = [Box(*box) for box in self["ignore"] or ()]
        """These are the rejected tables, and those of other kinds that were not asked for."""
        for table in self["tables"]:
            if table["kind"] in kinds:
                self.tables_px[table["table_id"]] = Box(*table["box"])
            else:
                unasked = self.frames_px if table["kind"] in UNSCORED_KINDS else self.unlabelled_px
                unasked.append(Box(*table["box"]))


# What is written


class Entry(NamedTuple):
    """What a sample adds to a file that lists many. Most often it is a line of that file."""

    listing: str
    value: Any


@dataclass(slots=True)
class Tally:
    """How many samples were written to each split, and how many were left out for each reason."""

    written: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, other: Tally) -> None:
        self.written.update(other.written)
        self.left_out.update(other.left_out)


@dataclass(slots=True)
class Counts:
    tables: Tally = field(default_factory=Tally)
    pages: Tally = field(default_factory=Tally)
    lines: Tally = field(default_factory=Tally)
    without_header: int = 0
    """This counts the written tables that have no header row, in a format that has headers."""

    def add(self, other: Counts) -> None:
        self.tables.add(other.tables)
        self.pages.add(other.pages)
        self.lines.add(other.lines)
        self.without_header += other.without_header


class Samples:
    """One batch. A format loops over `readable_crops()`, `crops()` or `pages()`.

    It writes each sample's own files with `write`, leaves an entry for the files that list them
    with `enter`, and counts the sample with `take` or `leave_out`.
    """

    def __init__(
        self, source: Source, folder: Path, kinds: Sequence[str], keep_flagged: bool
    ) -> None:
        self.source, self.kinds, self._keep_flagged = source, kinds, keep_flagged
        self._folder = folder
        self._made: set[str] = set()
        self.counts = Counts()
        self.entries: list[Entry] = []

    def crops(self, *, gridless: bool = False) -> Iterator[Crop]:
        """`gridless` also gives those that were imported for their entities alone."""
        for rows in self.source.rows("tables"):
            wanted = []
            for place, kind in enumerate(rows.values("kind")):
                if kind not in self.kinds:
                    self.counts.tables.left_out[f"kind_{kind}"] += 1
                elif gridless or rows.values("n_rows")[place]:
                    wanted.append(place)
                else:
                    self.counts.tables.left_out["no_grid"] += 1
            yield from _crops(rows.only(wanted))

    def readable_crops(self) -> Iterator[Crop]:
        """The crops whose text says all that they show, and with `keep_flagged` the others."""
        for crop in self.crops():
            if crop.is_flagged and not self._keep_flagged:
                self.leave_out(crop, "flagged_cells")
            else:
                yield crop

    def pages(self) -> Iterator[Page]:
        for rows in self.source.rows("pages"):
            yield from (Page(rows, at, self.kinds) for at in range(len(rows.values("page_id"))))

    def crops_on(self, pages: Iterable[Page]) -> dict[str, Crop]:
        """Return these pages' tables by their ids."""
        ids = {id for page in pages for id in page.tables_px}
        return {crop.id: crop for rows in self.source.tables_of_pages(ids) for crop in _crops(rows)}

    def path(self, name: str) -> Path:
        """Return the place for a file of the export, in a folder that exists."""
        if (parent := name.rpartition("/")[0]) not in self._made:
            (self._folder / parent).mkdir(parents=True, exist_ok=True)
            self._made.add(parent)
        return self._folder / name

    def write(self, name: str, data: bytes) -> None:
        self.path(name).write_bytes(data)

    def write_picture(self, folder: str, sample: Sample) -> str:
        """Write the sample's image into a subfolder, and return its path in the export."""
        self.write(name := f"{folder}/{sample.picture.file_name}", sample.picture.data)
        return name

    def enter(self, listing: str, value: object) -> None:
        self.entries.append(Entry(listing, value))

    def take(self, sample: Sample, *, writes_headers: bool = True) -> None:
        self._tally(sample).written[sample.split] += 1
        if writes_headers and isinstance(sample, Crop) and sample.table.cells:
            self.counts.without_header += not sample.heading_rows

    def leave_out(self, sample: Sample, reason: str) -> None:
        self._tally(sample).left_out[reason] += 1

    def _tally(self, sample: Sample) -> Tally:
        return self.counts.tables if isinstance(sample, Crop) else self.counts.pages


def _crops(rows: Rows) -> Iterator[Crop]:
    return (Crop(rows, place) for place in range(len(rows.values("table_id"))))


@dataclass(frozen=True)
class Exporter(ABC):
    """An export format. Its fields are its own options, and it is sent to each worker."""

    batch_rows: ClassVar[int] = 256
    row_cpu_s: ClassVar[float] = 0.0015
    """This is about what a row takes, to tell whether workers are worth starting."""

    @property
    def folders(self) -> Sequence[str]:
        """The dataset's folders that it reads."""
        return ("tables",)

    @abstractmethod
    def write(self, samples: Samples) -> None:
        """Write one batch. Batches are written side by side, so no two may share a file."""

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        """Write the files that list the samples, from all entries in the dataset's order."""
        write_lines(entries, folder)


def write_lines(entries: Iterable[Entry], folder: Path) -> None:
    """Write each entry as a line of its listing."""
    with ExitStack() as stack:
        files: dict[str, TextIO] = {}
        for listing, line in entries:
            if listing not in files:
                files[listing] = stack.enter_context(open_listing(folder / listing))
            files[listing].write(f"{line}\n")


def open_listing(path: Path) -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="\n")


def to_json(value: object) -> str:
    """Korean stays readable, but nothing that Python's `splitlines` would end a line at."""
    text = json.dumps(value, ensure_ascii=False, check_circular=False)
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text


def numbered(json_object: str, **numbers: int) -> str:
    """Add ids to a JSON object. A worker writes the rest, but cannot know what came before it."""
    fields = "".join(f'"{name}": {number}, ' for name, number in numbers.items())
    return "{" + fields + json_object[1:]


def short_split(split: str) -> str:
    """The split's name in PubTabNet, PubTables-1M, COCO, SPADE and PaddleOCR."""
    return "val" if split == "validation" else split
