"""What a report shows when a table is opened, made from a run's rows: cells, entities or extras."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from hwpgt.dataset.runs.pairs import SCORED_COLUMNS
from hwpgt.dataset.shards import Row
from hwpgt.entities import NEIGHBOUR_KINDS, Extraction
from hwpgt.metrics.entities import ENTITY_COUNTS, right_entities, right_links
from hwpgt.metrics.scores import TableScores
from hwpgt.report.faults import find_faults
from hwpgt.table import Box, Table, is_flagged

Json = dict[str, Any]

MAX_CELLS = 10_000
MAX_CELL_CHARACTERS = 2000
MAX_RAW_CHARACTERS = 4000
MAX_ENTITY_CHARACTERS = 80


class ItemKind(NamedTuple):
    id_column: str
    columns: tuple[str, ...]
    make: Callable[[Row], Json]


def whole_px(box: Box | Sequence[float] | None) -> list[int] | None:
    return [round(side) for side in box] if box else None


def _cells(row: Row) -> Json:
    """The data for run_cells.js."""
    truth, prediction = Table.from_dict(row["truth"]), Table.from_dict(row["prediction"])
    item: Json = {
        "truth": _grid(truth, with_boxes=True),
        "prediction": _grid(prediction),
        "raw": (row["raw"] or "")[:MAX_RAW_CHARACTERS],
        "warnings": row["warnings"] or (),
        "faults": [],
    }
    scores = TableScores.from_dict(row)
    is_right = scores.exact_structure and not (scores.wrong_cells or scores.spurious_cells)
    if prediction.cells and not (is_right and truth.n_rows == prediction.n_rows):
        faults, *rows = find_faults(truth, prediction, scores)
        item |= {"faults": faults, "dataRows": rows}
    return item


def _grid(table: Table, with_boxes: bool = False) -> Json:
    cells = [
        (
            cell.row,
            cell.col,
            cell.row_span,
            cell.col_span,
            cell.text[:MAX_CELL_CHARACTERS],
            cell.superscripts,
            cell.flags if is_flagged(cell) else (),
            whole_px(cell.box) if with_boxes else None,
        )
        for cell in table.cells[:MAX_CELLS]
    ]
    hidden = len(table.cells) - len(cells)
    return {"rows": table.n_rows, "cols": table.n_cols, "cells": cells, "hidden": hidden}


def _entities(row: Row) -> Json:
    """The data for run_links.js."""
    truth, prediction = Extraction.from_dict(row["truth"]), Extraction.from_dict(row["prediction"])
    # Matching is most of the cost, and the counts say when it would find nothing.
    is_right = not any(
        count_differing(row, name) for name in ("entities", "links", "neighbour_links")
    )
    return {
        "truth": _side(truth, None if is_right else prediction, truth.has_classes),
        "prediction": _side(prediction, None if is_right else truth, truth.has_classes),
    }


def count_differing(scores: Row, name: str) -> int:
    """How many entities, links or neighbour links one side has and the other lacks."""
    return int(scores[f"true_{name}"] + scores[f"predicted_{name}"] - 2 * scores[f"matched_{name}"])


def _side(own: Extraction, other: Extraction | None, has_classes: bool) -> Json:
    """Each entity and link ends with whether the other side lacks it, as the scores count that."""
    entities = right_entities(other, own) if other else range(len(own.entities))
    links = right_links(other, own) if other else set(own.links)
    return {
        "entities": [
            (
                entity.label,
                entity.text[:MAX_ENTITY_CHARACTERS],
                whole_px(entity.box),
                int(has_classes and index not in entities),
            )
            for index, entity in enumerate(own.entities)
        ],
        "links": [
            (*link, int(link not in links and (has_classes or link.kind in NEIGHBOUR_KINDS)))
            for link in own.links
        ],
    }


def _extras(row: Row) -> Json:
    """The data for run_page.js. A run that an older version scored has only their number."""
    tables = row["extras"] or ()
    return {"extras": [_grid(Table.from_dict(t)) | {"box": whole_px(t["box"])} for t in tables]}


_CELLS_COLUMNS = (*SCORED_COLUMNS, "truth", "prediction", "raw", "warnings")
_ENTITIES = ItemKind("table_id", (*ENTITY_COUNTS, "truth", "prediction"), _entities)
ITEM_KINDS: Mapping[str, ItemKind] = {
    "cells": ItemKind("table_id", _CELLS_COLUMNS, _cells),
    "extras": ItemKind("page_id", ("extras",), _extras),
    "image": _ENTITIES,
    "truth": _ENTITIES,
}
"""Entities go by where the extractor's words came from."""
