"""The dataset as the document track sees it, in which each whole PDF takes the place of a page.

So answers, baselines and the gate treat a PDF just as they treat a page's image.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import pyarrow as pa

from hwpgt.dataset.documents import has_own_pdf
from hwpgt.dataset.parts import pdf_name
from hwpgt.dataset.runs.digests import DIGESTS, STORED, dataset_rows, digest_of
from hwpgt.dataset.runs.info import Selection
from hwpgt.dataset.schema import PAGES
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.hwp import archives
from hwpgt.paths import on_disk

PDF_FOLDER = "pdfs"
_EDITION = ("sha256", "origin", "variant")
_PLACE = ("table_index", "fragment", "page")
PDFS = pa.schema(
    [
        *map(PAGES.field, ("page_id", "source", *_EDITION, "split", "page")),
        ("tables", pa.list_(pa.struct([("table_id", pa.string())]))),
        ("unlabelled", pa.list_(pa.struct([(name, pa.int32()) for name in _PLACE]))),
        PAGES.field("image"),
    ]
)


class PdfFile(NamedTuple):
    """A rendering in the dataset's `pdf/`, or a publisher's print where the build found it."""

    id: str
    path: str
    print_sha256: str | None = None

    def read(self) -> Row:
        """Return it as a row's `image`. Raises HwpgtError if it is not the PDF of the labels."""
        with suppress(OSError, DocumentError):
            data = _file_or_member(PurePosixPath(self.path))
            if self.print_sha256 in (None, hashlib.sha256(data).hexdigest()):
                return {"bytes": data, "path": PurePosixPath(self.path).name}
        remedy = "Run `hwpgt repair`."
        if self.print_sha256:
            remedy = "Build its document again, or leave the prints out with --origin rendered."
        raise HwpgtError(
            f"The document track needs {self.path}, which has gone or changed. {remedy}"
        )

    def is_intact(self) -> bool:
        with suppress(HwpgtError):
            return bool(self.read())
        return False


class PdfFinder:
    """Knows where the dataset's PDFs are."""

    def __init__(self, dataset: Dataset) -> None:
        self._root = dataset.root.absolute()
        documents = dataset.rows("documents", ("sha256", "print_path", "print_sha256"))
        self._prints = {row["sha256"]: row for row in documents if row["print_sha256"]}

    def find(self, row: Row) -> PdfFile | None:
        """The PDF of a row's document, origin and variant, if that has its own."""
        if not has_own_pdf(row["origin"], row["variant"]):
            return None
        if row["origin"] == "rendered":
            return PdfFile(_id(row), str(self._root / pdf_name(row["sha256"], row["variant"])))
        found = self._prints.get(row["sha256"])
        return PdfFile(_id(row), found["print_path"], found["print_sha256"]) if found else None


def _file_or_member(path: PurePosixPath) -> bytes:
    """A print's path may lead on through ZIP archives."""
    holder = next(
        (each for each in (path, *path.parents) if Path(on_disk(str(each))).is_file()), path
    )
    with Path(on_disk(str(holder))).open("rb") as file:
        stream: IO[bytes] = file
        while holder != path:
            archive = archives.open_archive(stream)
            members = {holder / archives.member_name(each): each for each in archive.infolist()}
            inside = (each for each in (path, *path.parents) if each in members)
            if not (inner := next(inside, None)):
                raise FileNotFoundError(path)
            holder, stream = inner, io.BytesIO(archives.member_bytes(archive, members[inner]))
        return stream.read()


@dataclass(frozen=True)
class PdfView:
    """It adds the folder `pdfs`, and makes each table's `page_id` the id of its PDF."""

    dataset: Dataset
    needed: Selection | None = None
    """These PDFs must be there. If it is None, one that is not has left the dataset."""

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        if folder == PDF_FOLDER:
            return self._pdf_rows(PDFS.names if columns is None else columns)
        if folder != "tables" or (columns is not None and "page_id" not in columns):
            return dataset_rows(self.dataset, folder, columns)
        rows = dataset_rows(self.dataset, folder, columns and sorted({*columns, *_EDITION}))
        return (row | {"page_id": _id(row) if _id(row) in self.files else None} for row in rows)

    def _pdf_rows(self, columns: Sequence[str]) -> Iterator[Row]:
        for pdf_id, file in self.files.items():
            row = self._labels[pdf_id] | {STORED: file}
            if not {"image", *DIGESTS}.intersection(columns):
                yield {column: row[column] for column in columns}
            elif not self.needed or self.needed.holds(row):
                row = row | {"image": file.read()}
                yield {c: digest_of(c, row) if c in DIGESTS else row[c] for c in columns}

    @cached_property
    def files(self) -> dict[str, PdfFile]:
        files = filter(None, map(PdfFinder(self.dataset).find, self._labels.values()))
        return {file.id: file for file in files if self.needed or file.is_intact()}

    @cached_property
    def _labels(self) -> dict[str, Row]:
        """These are the rows of `pdfs` without their PDFs."""
        unlabelled = defaultdict(list)
        for row in self.dataset.rows("rejects", (*_EDITION, *_PLACE)):
            unlabelled[_id(row)].append({name: row[name] for name in _PLACE})
        pdfs: dict[str, Row] = {}
        for row in self.dataset.rows("tables", (*_EDITION, "source", "split", "table_id")):
            if has_own_pdf(row["origin"], row["variant"]):
                pdf_id = _id(row)
                new = {
                    "page_id": pdf_id,
                    "page": None,
                    "tables": [],
                    "unlabelled": unlabelled[pdf_id],
                }
                table = {"table_id": row.pop("table_id")}
                pdfs.setdefault(pdf_id, row | new)["tables"].append(table)
        return pdfs


def _id(row: Row) -> str:
    return stable_id("pdf", *(row[column] for column in _EDITION))
