"""The clean pages that a scan may show, with their labels."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from hwpgt import versions
from hwpgt.dataset.checks import parts_among
from hwpgt.dataset.documents import has_own_pdf
from hwpgt.dataset.inventory import PDF, RowSet, part_files, shard_name
from hwpgt.dataset.parts import CONTENT_FOLDERS, losses, owners_of, pdf_name, stored_digests
from hwpgt.dataset.reviews.overlay import as_built
from hwpgt.dataset.runs.inputs import batches_of
from hwpgt.dataset.runs.pdfs import PdfFile
from hwpgt.dataset.schema import CROP_MARGIN_PT, FOLDERS
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import HwpgtError
from hwpgt.scans.ink import DPI, Gray
from hwpgt.scans.verification import Labels
from hwpgt.table import PT_PER_INCH, Box, Word

PX_PER_PT = DPI / PT_PER_INCH
_MAX_PAGE_PIXELS = 32_000_000
"""An A1 sheet has 31 million."""
_MIN_STORED_DPI = 150


class Source(NamedTuple):
    """An edition of a document that has a PDF of its own, which somebody may have printed."""

    root: str
    part: str
    sha256: str
    origin: str
    variant: str
    split: str | None
    pdf: str
    """This is its path, or is empty if it is known to be damaged."""
    print_sha256: str | None
    pixels_key: str
    labels_key: str

    @property
    def edition(self) -> tuple[str, str, str]:
        return self.sha256, self.origin, self.variant

    def read_pdf(self) -> bytes | None:
        """A publisher's PDF is not in the dataset, and may have gone."""
        with suppress(HwpgtError):
            return bytes(PdfFile("", self.pdf, self.print_sha256).read()["bytes"])
        return None

    def rows(self, folder: str, columns: Sequence[str], page: int | None) -> Iterator[Row]:
        """Yield the rows of one page, or of all."""

        def is_own(row: Row) -> bool:
            return RowSet.of(row, folder)[:3] == self.edition and page in (None, row["page"])

        shard = Path(self.root, shard_name(folder, self.part))
        for batch in batches_of([shard], "sha256", ("origin", "variant", "page"), is_own):
            yield from batch.columns(*columns)

    def draw(self, pdf: bytes | None, page: int | None = None) -> Iterator[tuple[int, Gray]]:
        """Yield one page, or all, with their numbers. With no PDF, the stored pages stand in."""
        # Imported here, so that a rerun with nothing to do does not wait for MuPDF.
        from hwpgt.pdf.document import area_px, open_whole_pdf, rasterise

        if not pdf:
            for row in self.rows("pages", ("page", "dpi", "image"), page):
                image = Image.open(io.BytesIO(row["image"]["bytes"]))
                size = [round(side * DPI / row["dpi"]) for side in image.size]
                if row["dpi"] >= _MIN_STORED_DPI and math.prod(size) <= _MAX_PAGE_PIXELS:
                    yield row["page"], np.asarray(image.convert("L").resize((size[0], size[1])))
            return
        with open_whole_pdf(pdf) as pages:
            for number in range(len(pages)) if page is None else [page]:
                if area_px(pages[number], DPI) <= _MAX_PAGE_PIXELS:
                    grey = cv2.cvtColor(rasterise(pages[number], DPI), cv2.COLOR_RGB2GRAY)
                    yield number, np.asarray(grey)


def sources_of(dataset: Dataset) -> list[Source]:
    root, sources = dataset.root.absolute(), []
    lost_pdfs = {loss[1:4] for loss in losses(dataset) if loss.folder == PDF}
    for part in parts_among(part_files(root)):
        records, digests = stored_digests(dataset, part)
        for sha256, record in owners_of(records).items():
            for origin, variant, key in record.editions:
                edition = sha256, origin, variant
                tables, pages, rejects = (digests.get(RowSet(*edition, f)) for f in CONTENT_FOLDERS)
                if not (has_own_pdf(origin, variant) and (tables or pages)):
                    continue
                pdf, print_sha256 = record.print_path, record.print_sha256
                if origin == "rendered":
                    pdf, print_sha256 = str(root / pdf_name(sha256, variant)), None
                pixels = (
                    print_sha256 or digests.get(RowSet(*edition, PDF)) or stable_id(edition, key)
                )
                sources.append(
                    Source(
                        str(root),
                        part,
                        *edition,
                        record.split,
                        "" if edition in lost_pdfs else pdf or "",
                        print_sha256,
                        stable_id(versions.SCANS, pixels),
                        stable_id(versions.SCANS, pixels, tables, pages, rejects),
                    )
                )
    return sorted(sources, key=lambda source: source.edition)


class SourceTable(NamedTuple):
    row: Row
    """This is its row of `tables/`, without the image."""
    corner_px: tuple[int, int]
    """This is where its crop lies on its page, at the row's own resolution."""

    def on_page(self, box_in_crop: Sequence[float]) -> Box:
        return Box(*box_in_crop).moved(*self.corner_px).scaled(DPI / self.row["dpi"])

    @property
    def box_px(self) -> Box:
        return Box(*self.row["box_pt"]).scaled(PX_PER_PT)

    def labels(self) -> Labels:
        """The build's word boxes are exact, where those of a reviewer's words are estimates."""
        built = as_built("tables", self.row) or self.row
        words = [Word(word["text"], self.on_page(word["box"]), 0) for word in built["words"]]
        pictures = [self.on_page(c["box"]) for c in built["cells"] if "picture" in c["flags"]]
        return Labels(self.box_px, words, pictures)


class SourcePage(NamedTuple):
    source: Source
    number: int
    tables: list[SourceTable]
    rejects: list[Row]
    ignore_px: list[Box] | None
    """It is None if the page has no row, as when it may hold a table that was not found."""

    @classmethod
    def read(cls, source: Source, number: int) -> SourcePage:
        page = next(source.rows("pages", ("dpi", "tables", "ignore"), number), None)
        corners = {t["table_id"]: t["crop_box"][:2] for t in page["tables"]} if page else {}
        tables = []
        for row in source.rows("tables", _without_pixels("tables"), number):
            crop = Box(*row["box_pt"]).grown(CROP_MARGIN_PT).scaled(row["dpi"] / PT_PER_INCH)
            x, y = (max(0, math.floor(side)) for side in corners.get(row["table_id"], crop[:2]))
            tables.append(SourceTable(row, (x, y)))
        rejects = [
            r for r in source.rows("rejects", _without_pixels("rejects"), number) if r["box_pt"]
        ]
        ignore = [Box(*box).scaled(DPI / page["dpi"]) for box in page["ignore"]] if page else None
        return cls(source, number, tables, rejects, ignore)


def _without_pixels(folder: str) -> list[str]:
    return [name for name in FOLDERS[folder].names if name not in ("image", "withheld")]
