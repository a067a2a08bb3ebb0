"""What a parser or an extractor is given: a run's images, in batches that workers read."""

import hashlib
import io
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from hwpgt.dataset.runs.digests import STORED, digest_of, row_at, size_name
from hwpgt.dataset.runs.info import Track, WordSource
from hwpgt.dataset.runs.pdfs import PDF_FOLDER, PdfFile
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, Scope
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.dataset.store import image_digest

BATCH_IMAGES = 32
BATCH_PDFS = 8
INPUT_DIGESTS: dict[WordSource, str] = {"image": "image_digest", "truth": "contents_digest"}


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

    @classmethod
    def stored(cls, row: Row, id_column: str) -> "SourceImage":
        """Read the image of a row that has the column STORED."""
        return cls.of(row | {"image": row[STORED].read()}, id_column)

    def pixel_digest(self) -> str | None:
        """A PDF has none, and is known by its bytes alone."""
        return None if self.is_pdf else pixel_digest(self.pixels())

    def size_px(self) -> tuple[int, int] | None:
        return None if self.is_pdf else Image.open(io.BytesIO(self.data)).size

    def pixels(self) -> Image.Image:
        """Decode the image as a parser gets it."""
        # Imported here, since a bare GPU host has no zlib-ng.
        from hwpgt.formats.stored_images import decode_rgb

        return decode_rgb(self.data)


def images(scope: Scope, track: Track) -> Iterator[SourceImage]:
    rows = scope.rows(FOLDERS[track], ID_COLUMNS[track], "image")
    return (SourceImage.of(row, ID_COLUMNS[track]) for row in rows)


def input_digest(row: Row, words: WordSource) -> str:
    return str(digest_of(INPUT_DIGESTS[words], row))


def pixel_digest(pixels: Image.Image) -> str:
    """It begins with the size, which rules out most other images without decoding them."""
    return f"{size_name(pixels.size)}:{hashlib.sha256(pixels.tobytes()).hexdigest()[:20]}"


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
        return filter(None, (row_at(self.shard, number, names) for number in self.rows))


class PdfBatch(NamedTuple):
    """PDFs named by their paths."""

    rows: Sequence[PdfFile]

    def read(self) -> list[SourceImage]:
        rows = ({"page_id": file.id, "image": file.read()} for file in self.rows)
        return [SourceImage.of(row, "page_id") for row in rows]


Batch = ImageBatch | PdfBatch


def pdf_batches(scope: Scope, is_due: Callable[[Row], bool]) -> list[PdfBatch]:
    """Return the PDFs that are due. Raises HwpgtError if one of the scope's is not there."""
    rows = scope.rows(PDF_FOLDER, "page_id", "image_digest", STORED)
    due = [row[STORED] for row in rows if is_due(row)]
    return [PdfBatch(due[start : start + BATCH_PDFS]) for start in range(0, len(due), BATCH_PDFS)]


def batches_of(
    shards: Iterable[Path],
    id_column: str,
    columns: Sequence[str],
    is_due: Callable[[Row], bool],
    read: Callable[[Path, Sequence[str]], Iterator[Row]] = read_shard,
) -> list[ImageBatch]:
    """The rows that are due, as `is_due` judges them by their id and these columns."""
    batches = []
    for shard in shards:
        rows = enumerate(read(shard, sorted({id_column, *columns})))
        due = array("I", (index for index, row in rows if is_due(row)))
        for start in range(0, len(due), BATCH_IMAGES):
            batch = due[start : start + BATCH_IMAGES]
            batches.append(ImageBatch(shard.absolute(), id_column, batch))
    return batches
