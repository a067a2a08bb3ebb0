"""From one scan to its staged rows. This is the work of an alignment's worker."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from hwpgt.dataset.documents import ORIGINAL, SCANNED
from hwpgt.dataset.parts import CONTENT_FOLDERS
from hwpgt.dataset.schema import CROP_MARGIN_PT, FOLDERS
from hwpgt.dataset.shards import Row, open_shard, write_text
from hwpgt.dataset.store import stable_id
from hwpgt.errors import DocumentError
from hwpgt.formats.images import read_scanned_page
from hwpgt.formats.stored_images import encode_png
from hwpgt.scans.ink import DPI, Gray
from hwpgt.scans.matching import Match, find_page
from hwpgt.scans.surroundings import added_to_page, other_papers
from hwpgt.scans.verification import Fault, Labels
from hwpgt.stages.align.ledger import Scan
from hwpgt.stages.align.page_index import PageIndex
from hwpgt.stages.align.sources import PX_PER_PT, SourcePage, SourceTable
from hwpgt.table import Box

TWO_SPLITS, UNLOCATED = "in_two_splits", "no_boxes"
_OUTCOME = "scan.json"
_NO_PAGE = "no_page: no page of the dataset looks like it"
_PLACE = ("table_index", "fragment", "n_rows", "n_cols", "page", "box_pt")
_DETAILS = {
    "cut_off": "the table is partly outside the picture",
    "hidden": "something lies over the table",
    "too_degraded": "the scan is too blurred, faint or noisy to tell its letters from others",
    "letters_differ": "the scan's letters differ from the page's",
    "added_ink": "the scan has ink where the page has none",
    "rule_lost": "the scan lacks a rule that the page has",
    "other_issue": "the text round the table differs from the page's",
    TWO_SPLITS: "documents of two splits have this page, and the scan could be of either",
    UNLOCATED: "a reviewer's correction left the label without boxes",
}


class Job(NamedTuple):
    scan: Scan
    file: Path
    listing: Path
    staging: Path
    is_current: bool
    """Its rows are up to date, so they stay unless another page now fits it."""


def align_scan(job: Job) -> Scan:
    """Stage the scan's rows, and return its entry for the ledger."""
    # An interrupted run may have left it complete.
    if (outcome := job.staging / _OUTCOME).exists():
        return replace(Scan.from_row(json.loads(outcome.read_bytes())), path=job.scan.path)
    pixels = np.asarray(read_scanned_page(job.file, job.scan.scan_page))
    grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    pages = _Pages(_opened(job.listing, job.listing.stat().st_mtime_ns), job.scan)
    if not (match := find_page(grey, pages.index.index, pages)):
        return job.scan if job.is_current else job.scan.without_rows("unmatched", _NO_PAGE)
    page, digest = pages.labelled(match.page), pages.index.digests[match.page]
    digests = [digest, *(pages.index.digests[other] for other in match.equals)]
    splits = {place.source.split for each in digests for place in pages.index.places(each)}
    old, is_ambiguous = job.scan, len(splits) > 1
    where = *page.source.edition, page.number
    is_same = where == (old.sha256, old.origin, old.variant, old.page)
    if job.is_current and is_same and is_ambiguous == (TWO_SPLITS in old.reasons):
        return old
    rows = _Rows(old, page, match, pixels)
    rows.add_all(is_ambiguous, grey)
    for folder in CONTENT_FOLDERS:
        path = job.staging / f"{folder}.parquet"
        with open_shard(path, FOLDERS[folder], is_passing=True) as shard:
            for row in rows.of[folder]:
                shard.add(row)
    is_exact = not (is_ambiguous or match.verdict.doubted or any(match.verdict.faults))
    scan = replace(rows.entry(), is_exact=is_exact, page_digest=digest)
    write_text(outcome, json.dumps(asdict(scan)))
    return scan


@lru_cache(maxsize=1)
def _opened(listing: Path, _version: int) -> PageIndex:
    return PageIndex(listing)


class _Pages:
    """The index's pages as one scan sees them."""

    def __init__(self, index: PageIndex, scan: Scan) -> None:
        self.index, self._scan = index, scan
        self.labelled = cache(self._labelled)

    def _labelled(self, page: int) -> SourcePage:
        """Of pages with the same pixels, a scan stays with the one that it had."""
        had = self._scan.sha256, self._scan.origin, self._scan.variant, self._scan.page
        places = self.index.places(self.index.digests[page])
        return SourcePage.read(*min(places, key=lambda p: (*p.source.edition, p.page) != had))

    def clean(self, page: int) -> tuple[Gray, Sequence[Labels]]:
        source, number, tables, *_ = self.labelled(page)
        for _, pixels in source.draw(source.read_pdf(), number):
            return pixels, [table.labels() for table in tables]
        message = f"it looks like a page of {source.pdf or 'a PDF'}, which has gone or changed"
        raise DocumentError("no_pdf", message)

    def thumbnail(self, page: int) -> Gray:
        return self.index.thumbnail(self.index.digests[page])


class _Rows:
    """The rows of one scan, which is turned so that its page is upright."""

    def __init__(
        self, scan: Scan, page: SourcePage, match: Match, pixels: NDArray[np.uint8]
    ) -> None:
        self._scan, self._page, self._match = scan, page, match
        self._turns, self._registration = match.registration.upright(pixels.shape)
        self._pixels = _turned(pixels, self._turns)
        self._frame = Box(0, 0, self._pixels.shape[1], self._pixels.shape[0])
        self._common = {
            "sha256": page.source.sha256,
            "origin": SCANNED,
            "variant": ORIGINAL,
            "page": page.number,
        }
        self._page_id = self._id(page.source.sha256, "page")
        self._dpi = round(DPI * self._registration.scale)
        self.of: dict[str, list[Row]] = {folder: [] for folder in CONTENT_FOLDERS}

    def add_all(self, is_ambiguous: bool, grey: Gray) -> None:
        page, verdict = self._page, self._match.verdict
        added = added_to_page(*self._match.thumbnails, [table.box_px for table in page.tables])
        listed, ignored = [], [*(page.ignore_px or ()), *added]
        for row in page.rejects:
            self._reject(row, row["reason"], row["detail"])
        for table, fault in zip(page.tables, verdict.faults, strict=True):
            if refusal := _refusal(table, fault, is_ambiguous):
                self._reject(table.row, *refusal)
                ignored.append(table.box_px)
            else:
                listed.append(self._add_table(table))
        # A page with no label says that it has no table, so nothing on it may be in doubt.
        is_bare = not (ignored or verdict.doubted or is_ambiguous)
        if page.ignore_px is not None and (listed or is_bare):
            papers = other_papers(_turned(grey, self._turns), self._registration)
            self._add_page(listed, [*self._registration.boxes(ignored), *papers])

    def entry(self) -> Scan:
        source = self._page.source
        tables, pages, rejects = (self.of[folder] for folder in CONTENT_FOLDERS)
        return replace(
            self._scan,
            status="aligned",
            reason=None,
            sha256=source.sha256,
            origin=source.origin,
            variant=source.variant,
            page=self._page.number,
            rotation=-90 * self._turns % 360,
            page_id=pages[0]["page_id"] if pages else None,
            table_ids=tuple(row["table_id"] for row in tables),
            rejected_ids=tuple(row["table_id"] for row in rejects),
            reasons=tuple(row["reason"] for row in rejects),
            source_key=source.labels_key,
        )

    def _id(self, *parts: object) -> str:
        """A table's id outlives a new save of its document, and so do the decisions about it."""
        return stable_id(*parts, SCANNED, self._scan.scan_id)

    def _reject(self, row: Row, reason: str, detail: str) -> None:
        self.of["rejects"].append(
            self._common
            | {name: row[name] for name in _PLACE}
            | {
                "table_id": self._id(row["table_index"], row["fragment"]),
                "reason": reason,
                "detail": f"{Path(self._scan.name).name}: {detail}",
            }
        )

    def _add_table(self, table: SourceTable) -> Row:
        """Write the table's row, and return its entry in its page's row."""
        row, table_id = table.row, self._id(table.row["table_index"], table.row["fragment"])
        margin = table.box_px.grown(CROP_MARGIN_PT * PX_PER_PT)
        box, crop = (
            b.clipped(self._frame) for b in self._registration.boxes([table.box_px, margin])
        )
        x0, y0, x1, y1 = *map(math.floor, crop[:2]), *map(math.ceil, crop[2:])

        def carried(items: list[Row]) -> list[Row]:
            boxes = self._registration.boxes([table.on_page(item["box"]) for item in items])
            moved = (box.clipped(crop).moved(-x0, -y0).rounded() for box in boxes)
            return [item | {"box": box} for item, box in zip(items, moved, strict=True)]

        words = carried(row["words"])
        entities = row["entities"] and [
            entity | {"box": Box.around(words[index]["box"] for index in entity["words"])}
            for entity in row["entities"]
        ]
        self.of["tables"].append(
            row
            | self._common
            | {
                "table_id": table_id,
                "page_id": row["page_id"] and self._page_id,
                "dpi": self._dpi,
                "cells": carried(row["cells"]),
                "native_cells": row["native_cells"] and carried(row["native_cells"]),
                "words": words,
                "entities": entities,
                "image": _image(self._pixels[y0:y1, x0:x1], table_id),
                # Nobody has looked at the scan, whatever was said of its source.
                "review": "corrected" if row["review"] == "corrected" else None,
                "replaced": None,
            }
        )
        return {
            "table_id": table_id,
            "kind": row["kind"],
            "nested": row["parent_index"] is not None,
            "box": box.rounded(),
            "crop_box": (x0, y0, x1, y1),
        }

    def _add_page(self, listed: list[Row], ignored: Sequence[Box]) -> None:
        inside = (box.clipped(self._frame) for box in ignored)
        self.of["pages"].append(
            self._common
            | {
                "page_id": self._page_id,
                "dpi": self._dpi,
                "width": self._frame.x1,
                "height": self._frame.y1,
                "tables": listed,
                "ignore": [box.rounded() for box in inside if box.area],
                "image": _image(self._pixels, self._page_id),
            }
        )


def _refusal(table: SourceTable, fault: Fault | None, is_ambiguous: bool) -> tuple[str, str] | None:
    """Return the reason and the detail if the table gets no label."""
    cells = table.row["cells"]
    is_located = all(cell["box"] for cell in cells) and (
        table.row["words"] or not any(cell["text"].strip() for cell in cells)
    )
    if is_ambiguous or not is_located:
        reason = TWO_SPLITS if is_ambiguous else UNLOCATED
        return reason, _DETAILS[reason]
    if not fault:
        return None
    x, y = fault.box.centre
    where = (
        f"in row {c['row']}, column {c['col']}"
        for c in cells
        if table.on_page(c["box"]).holds(x, y)
    )
    anywhere = f"at {x / PX_PER_PT:.0f}, {y / PX_PER_PT:.0f} pt"
    return fault.reason, f"{_DETAILS[fault.reason]}, {next(where, anywhere)}"


def _turned(pixels: NDArray[np.uint8], turns: int) -> NDArray[np.uint8]:
    codes = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
    return np.asarray(cv2.rotate(pixels, codes[turns - 1])) if turns else pixels


def _image(pixels: NDArray[np.uint8], name: str) -> Row:
    return {"bytes": encode_png(pixels), "path": f"{name}.png"}
