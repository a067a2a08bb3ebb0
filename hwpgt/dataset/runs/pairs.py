"""Each table's truth, prediction and scores: `pairs/`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from hwpgt.dataset.runs.truth import LABEL_COLUMNS, Labels
from hwpgt.dataset.schema import GRID, TABLES
from hwpgt.dataset.shards import Row
from hwpgt.formats.html import to_html
from hwpgt.metrics.scores import COUNTS, METRICS, NUMERIC_ERRORS, TableScores
from hwpgt.table import UNSCORED_KINDS, Table

Status = Literal["predicted", "missed", "failed", "unpredicted", "stale"]
"""All but the first score 0. The parser found no table (missed), or crashed or made no sense
(failed); it never saw the image (unpredicted), or saw an earlier version of it (stale)."""
UNSEEN: tuple[Status, ...] = ("unpredicted", "stale")

PAIR_DIGEST = "pair_digest"
"""The column that hashes all that a row was made from, so that it need not be made again."""

_ADDRESS = [("row", pa.int32()), ("col", pa.int32())]
_SHIFT = [("line", pa.int32()), ("k", pa.int32()), ("start", pa.int32())]
_SCORE_TYPES = {
    **dict.fromkeys(METRICS, pa.float64()),
    **dict.fromkeys(COUNTS, pa.int32()),
    "exact_structure": pa.bool_(),
    "truth_has_boxes": pa.bool_(),
    "numeric_errors": pa.struct([(name, pa.int32()) for name in NUMERIC_ERRORS]),
    "wrong_cells": pa.list_(pa.struct([*_ADDRESS, ("error", pa.string())])),
    "spurious_cells": pa.list_(pa.struct(_ADDRESS)),
    "shifted_rows": pa.list_(pa.struct([*_SHIFT, ("direction", pa.string())])),
    "shifted_columns": pa.list_(pa.struct(_SHIFT)),
    "matched_by_row": pa.list_(pa.int32()),
}
PAIRS = pa.schema(
    [
        *map(TABLES.field, LABEL_COLUMNS),
        ("has_merged_cells", pa.bool_()),
        ("status", pa.string()),
        *_SCORE_TYPES.items(),
        ("truth", GRID),
        ("prediction", GRID),
        ("truth_html", pa.string()),
        ("prediction_html", pa.string()),
        ("raw", pa.large_string()),
        ("error", pa.string()),
        ("warnings", pa.list_(pa.string())),
        ("truth_digest", pa.string()),
        (PAIR_DIGEST, pa.string()),
    ]
)


@dataclass(frozen=True, slots=True)
class Scored(Labels):
    """A pair without its tables, which is all that summing and gating need."""

    has_merged_cells: bool
    status: Status
    error: str | None
    truth_digest: str
    scores: TableScores
    pair_digest: str | None = field(default=None, kw_only=True)

    @property
    def is_unscored(self) -> bool:
        return self.kind in UNSCORED_KINDS


_PLAIN_COLUMNS = (
    *LABEL_COLUMNS,
    "has_merged_cells",
    "status",
    "error",
    "truth_digest",
    PAIR_DIGEST,
)
SCORED_COLUMNS = (*_PLAIN_COLUMNS, *_SCORE_TYPES)


@dataclass(frozen=True, slots=True)
class Pair(Scored):
    truth: Table
    prediction: Table
    """Cell boxes are in the crop's pixels on both tracks."""
    raw: str | None
    warnings: tuple[str, ...]
    """What the parser said of the crop or, if it missed the table, of the page."""

    def to_row(self) -> Row:
        return {
            **{column: getattr(self, column) for column in _PLAIN_COLUMNS},
            **self.scores.to_dict(),
            "truth": self.truth.to_dict(),
            "prediction": self.prediction.to_dict(),
            "truth_html": to_html(self.truth),
            "prediction_html": to_html(self.prediction) if self.prediction.cells else "",
            "raw": self.raw,
            "warnings": list(self.warnings),
        }


def _plain(row: Row) -> Row:
    """A column that an older run lacks is null."""
    return {column: row.get(column) for column in _PLAIN_COLUMNS}


def scored_from_row(row: Row) -> Scored:
    return Scored(**_plain(row), scores=TableScores.from_dict(row))


def pair_from_row(row: Row) -> Pair:
    return Pair(
        **_plain(row),
        scores=TableScores.from_dict(row),
        truth=Table.from_dict(row["truth"]),
        prediction=Table.from_dict(row["prediction"]),
        raw=row["raw"],
        warnings=tuple(row.get("warnings") or ()),
    )
