"""Examples of each reason for which tables were left out, and a picture that shows one of them."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from PIL import Image, ImageDraw

from hwpgt.dataset.runs.digests import STORED, StoredRow, dataset_rows
from hwpgt.dataset.runs.pdfs import PdfFinder
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.errors import HwpgtError
from hwpgt.pdf.document import READ_ERRORS, area_px, open_whole_pdf, rasterise
from hwpgt.report.pictures import Picture
from hwpgt.table import PT_PER_INCH, Box

MAX_EXAMPLES = 3
PAGE_DPI = 130
MAX_PAGE_PIXELS = 40_000_000
MARGIN_PT = 24
OUTLINE_GAP_PX = 5
OUTLINE_COLOR = "#e0241b"
WIDTH_PX = 1000
_TABLE = ("sha256", "table_index")
_PAGE = ("sha256", "origin", "variant", "page")
_COLUMNS = (*_PAGE, "source", "table_index", "reason", "detail", "box_pt", "table_id", STORED)

Key = tuple[str, str, str]
"""An origin, a variant and a reason."""


class Examples(NamedTuple):
    rows: list[Row]
    """Each is from another document. The picture shows the first."""
    uri: str | None = None
    caption: str = ""


def find_examples(dataset: Dataset, keys: Collection[Key]) -> dict[Key, Examples]:
    by_source: dict[Key, dict[str, Row]] = defaultdict(dict)
    for row in dataset_rows(dataset, "rejects", _COLUMNS):
        key = row["origin"], row["variant"], row["reason"]
        if key in keys and len(by_source[key]) < MAX_EXAMPLES:
            by_source[key].setdefault(row["source"], row)
    pictures = _Pictures(dataset, [row for rows in by_source.values() for row in rows.values()])
    return {key: pictures.illustrate([*by_source[key].values()]) for key in keys}


class _Pictures:
    """A rejected table has no crop, so it is cut from its page or shown in another origin."""

    def __init__(self, dataset: Dataset, rejects: Sequence[Row]) -> None:
        self._pdfs = PdfFinder(dataset)
        pages = dataset_rows(dataset, "pages", (*_PAGE, STORED))
        self._pages = _stored(pages, _PAGE, rejects)
        tables = dataset_rows(dataset, "tables", (*_TABLE, "variant", STORED))
        self._crops = _stored((t for t in tables if t["variant"] == ORIGINAL), _TABLE, rejects)

    def illustrate(self, rejects: list[Row]) -> Examples:
        ways = {
            "The table as it is held back.": self._own_image,
            "The table on its page, outlined in red.": self._from_pdf,
            "Its part of the page.": self._from_page,
            "The same table where it was verified, so without the fault.": self._other_crop,
        }
        for caption, way in ways.items():
            for row in rejects:
                if image := way(row):
                    others = [other for other in rejects if other is not row]
                    return Examples([row, *others], Picture.small(image, WIDTH_PX).uri, caption)
        return Examples(rejects)

    def _own_image(self, reject: Row) -> Image.Image | None:
        return _image(reject[STORED]) if reject["table_id"] else None

    def _other_crop(self, reject: Row) -> Image.Image | None:
        stored = self._crops.get(_values(reject, _TABLE))
        return _image(stored) if stored else None

    def _from_page(self, reject: Row) -> Image.Image | None:
        """A variant may be skewed, so the box is only near the table, and is not drawn."""
        stored = self._pages.get(_values(reject, _PAGE))
        if not (stored and reject["box_pt"] and (page := _image(stored))):
            return None
        return _around(page, Box(*reject["box_pt"]), stored.columns("dpi")["dpi"])

    def _from_pdf(self, reject: Row) -> Image.Image | None:
        if not (reject["box_pt"] and (file := self._pdfs.find(reject))):
            return None
        with suppress(HwpgtError, *READ_ERRORS), open_whole_pdf(file.read()["bytes"]) as pdf:
            if area_px(page := pdf[reject["page"]], PAGE_DPI) <= MAX_PAGE_PIXELS:
                image, box_pt = Image.fromarray(rasterise(page, PAGE_DPI)), Box(*reject["box_pt"])
                box_px = box_pt.scaled(PAGE_DPI / PT_PER_INCH).grown(OUTLINE_GAP_PX)
                ImageDraw.Draw(image).rectangle(box_px, outline=OUTLINE_COLOR, width=2)
                return _around(image, box_pt, PAGE_DPI)
        return None


def _values(row: Row, columns: Sequence[str]) -> tuple[object, ...]:
    return tuple(row[column] for column in columns)


def _stored(
    rows: Iterable[Row], columns: Sequence[str], rejects: Sequence[Row]
) -> Mapping[tuple[object, ...], StoredRow]:
    """The first of the rows that agrees with each reject in these columns."""
    wanted = {_values(reject, columns) for reject in rejects}
    found: dict[tuple[object, ...], StoredRow] = {}
    for row in rows:
        if (key := _values(row, columns)) in wanted:
            found.setdefault(key, row[STORED])
    return found


def _image(row: StoredRow) -> Image.Image | None:
    stored = row.columns("image")["image"]
    return Image.open(io.BytesIO(stored["bytes"])) if stored else None


def _around(page: Image.Image, box_pt: Box, dpi: int) -> Image.Image:
    """The whole page stands in for a table that lies off it."""
    box_px = box_pt.grown(MARGIN_PT).scaled(dpi / PT_PER_INCH).clipped(Box(0, 0, *page.size))
    return page.crop(box_px) if min(box_px.width, box_px.height) > 1 else page
