"""Each table's truth, prediction and scores: `pairs/`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from hwpgt.dataset.runs.inputs import LABEL_COLUMNS, Labels
from hwpgt.dataset.schema import GRID, TABLES
from hwpgt.dataset.shards import Row
from hwpgt.formats.html import to_html
from hwpgt.metrics.scores import COUNTS, METRICS, NUMERIC_ERRORS, TableScores
from hwpgt.table import UNSCORED_KINDS, Table

Status = Literal["predicted", "missed", "failed", "unpredicted", "stale"]
"""All but the first score 0. The parser found no table (missed), or crashed or made no sense
(failed); it never saw the image (unpredicted), or saw an earlier version of it (stale)."""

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
        ("truth_digest", pa.string()),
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

    @property
    def is_unscored(self) -> bool:
        return self.kind in UNSCORED_KINDS


_PLAIN_COLUMNS = (*LABEL_COLUMNS, "has_merged_cells", "status", "error", "truth_digest")
SCORED_COLUMNS = (*_PLAIN_COLUMNS, *_SCORE_TYPES)


@dataclass(frozen=True, slots=True)
class Pair(Scored):
    truth: Table
    prediction: Table
    """Cell boxes are in the crop's pixels on both tracks."""
    raw: str | None

    def to_row(self) -> Row:
        return {
            **{column: getattr(self, column) for column in _PLAIN_COLUMNS},
            **self.scores.to_dict(),
            "truth": self.truth.to_dict(),
            "prediction": self.prediction.to_dict(),
            "truth_html": to_html(self.truth),
            "prediction_html": to_html(self.prediction) if self.prediction.cells else "",
            "raw": self.raw,
        }


def scored_from_row(row: Row) -> Scored:
    return Scored(**{c: row[c] for c in _PLAIN_COLUMNS}, scores=TableScores.from_dict(row))


def pair_from_row(row: Row) -> Pair:
    return Pair(
        **{column: row[column] for column in _PLAIN_COLUMNS},
        scores=TableScores.from_dict(row),
        truth=Table.from_dict(row["truth"]),
        prediction=Table.from_dict(row["prediction"]),
        raw=row["raw"],
    )
