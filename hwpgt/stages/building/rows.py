"""Verified fragments to the rows of `tables/`, `pages/` and `rejects/`."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hwpgt.dataset.records import Edition
from hwpgt.dataset.shards import Row, ShardWriter
from hwpgt.dataset.store import stable_id
from hwpgt.formats.html import to_html
from hwpgt.hwp.document import Document, NativeTable
from hwpgt.hwp.walk import all_tables
from hwpgt.render.png import encode_png
from hwpgt.render.raster import Pixels
from hwpgt.stages.building.jobs import LabelJob
from hwpgt.stages.building.views import View
from hwpgt.table import PT_PER_INCH, Box, Table, Word
from hwpgt.truth.claims import Claim, Rejection
from hwpgt.truth.context import TableContext, table_contexts
from hwpgt.truth.entities.label import entity_labels
from hwpgt.truth.verify import Fragment, VerificationError

CROP_MARGIN_PT = 4.0


@dataclass(frozen=True, slots=True)
class TableFacts:
    """What is known of a document's tables before any page is looked at."""

    tables: Sequence[NativeTable]
    indices: Mapping[NativeTable, int]
    contexts: Mapping[NativeTable, TableContext]
    fragment_counts: Sequence[int]

    @classmethod
    def of(
        cls, document: Document, claims: Sequence[Claim], rejections: Sequence[Rejection]
    ) -> TableFacts:
        tables = all_tables(document)
        indices = {table: index for index, table in enumerate(tables)}
        counts = [0] * len(tables)
        fragments = [(indices[claim.table], claim.fragment) for claim in claims]
        fragments += [(each.table_index, each.fragment or 0) for each in rejections]
        for index, fragment in fragments:
            counts[index] = max(counts[index], fragment + 1)
        return cls(tables, indices, table_contexts(document), counts)


class EditionRows:
    def __init__(
        self, job: LabelJob, edition: Edition, facts: TableFacts, shards: Mapping[str, ShardWriter]
    ) -> None:
        self.edition = edition
        self._job = job
        self._facts = facts
        self._shards = shards
        self._common = {"sha256": job.sha256, "origin": edition.origin, "variant": edition.variant}

    def reject(self, rejection: Rejection) -> None:
        table = self._facts.tables[rejection.table_index]
        self._shards["rejects"].add(
            self._common
            | {
                "table_index": rejection.table_index,
                "fragment": rejection.fragment,
                "reason": rejection.reason,
                "detail": rejection.detail,
                "n_rows": table.n_rows,
                "n_cols": table.n_cols,
                "page": rejection.page,
                "box_pt": _rounded(rejection.box_pt) if rejection.box_pt else None,
            }
        )

    def add_page(self, view: View, ignored_pt: Sequence[Box], complete: bool) -> None:
        """Unless every table on it is accounted for, a page gives only its crops."""
        page_id = stable_id(self._job.sha256, "page", view.page, *self.edition[:2])
        ignored, listed = list(ignored_pt), []
        for claim, outcome in view.outcomes:
            if isinstance(outcome, VerificationError):
                index, where = self._facts.indices[claim.table], (claim.fragment, claim.page)
                self.reject(Rejection(index, outcome.reason, outcome.detail, *where, claim.box_pt))
                ignored.append(claim.box_pt)
            else:
                listed.append(self._add_table(claim, outcome, view, page_id if complete else None))
        if not complete or view.pixels is None or (ignored and not listed):
            return
        height, width = view.pixels.shape[:2]
        self._shards["pages"].add(
            self._common
            | {
                "page_id": page_id,
                "page": view.page,
                "dpi": view.dpi,
                "width": width,
                "height": height,
                "tables": listed,
                "ignore": [_rounded(view.to_px(box)) for box in ignored],
                "image": _image(view.pixels, page_id),
            }
        )

    def _add_table(self, claim: Claim, fragment: Fragment, view: View, page_id: str | None) -> Row:
        """Returns the table's entry in its page's row."""
        assert view.pixels is not None
        facts = self._facts
        index, context = facts.indices[claim.table], facts.contexts[claim.table]
        table_id = stable_id(self._job.sha256, index, claim.fragment, *self.edition[:2])
        scale = view.dpi / PT_PER_INCH
        box_px = view.to_px(fragment.box_pt)
        x0, y0, x1, y1 = _crop_box(box_px.grown(CROP_MARGIN_PT * scale), view.pixels)

        def in_crop(box_pt: Box) -> Box:
            return _rounded(view.to_px(box_pt).moved(-x0, -y0))

        grid = fragment.table
        cells = tuple(replace(c, box=in_crop(c.box) if c.box else None) for c in grid.cells)
        words = [Word(word.text, in_crop(word.box), word.cell) for word in fragment.words]
        # From the page's own boxes, so that a skewed copy gets the same classes.
        labels = entity_labels(
            grid,
            words,
            fragment.looks,
            kind=fragment.kind,
            ruling=fragment.ruling,
            is_continued=claim.fragment > 0,
        )
        self._shards["tables"].add(
            self._common
            | Table(grid.n_rows, grid.n_cols, cells).to_dict()
            | labels.extraction.to_dict()
            | {
                "table_id": table_id,
                "table_index": index,
                "fragment": claim.fragment,
                "n_fragments": facts.fragment_counts[index],
                "kind": fragment.kind,
                "ruling": fragment.ruling,
                "parent_index": facts.indices[context.parent] if context.parent else None,
                "has_nested": context.has_nested,
                "page_id": page_id,
                "page": view.page,
                "box_pt": _rounded(fragment.box_pt),
                "dpi": view.dpi,
                "words": [{"text": w.text, "box": w.box, "cell": w.cell} for w in words],
                "undecided": labels.undecided,
                "caption": context.caption,
                "unit": context.unit,
                "html": to_html(grid),
                "image": _image(view.pixels[y0:y1, x0:x1], table_id),
            }
        )
        return {
            "table_id": table_id,
            "kind": fragment.kind,
            "nested": context.parent is not None,
            "box": _rounded(box_px),
            "crop_box": (x0, y0, x1, y1),
        }


def _crop_box(box_px: Box, pixels: Pixels) -> tuple[int, int, int, int]:
    height, width = pixels.shape[:2]
    x0, y0, x1, y1 = box_px.clipped(Box(0, 0, width, height))
    return math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1)


def _rounded(box: Box) -> Box:
    return Box(*(round(float(side), 2) for side in box))


def _image(pixels: Pixels, name: str) -> Row:
    return {"bytes": encode_png(pixels), "path": f"{name}.png"}
