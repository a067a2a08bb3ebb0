"""The report's list of tables: a short line for each, and the full picture for the worst."""

import io
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from PIL import Image

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.inputs import TruthSource
from hwpgt.dataset.runs.pairs import Pair, Scored
from hwpgt.dataset.runs.summary import slice_values
from hwpgt.metrics.padding import is_flagged
from hwpgt.metrics.verdict import Verdict
from hwpgt.report.page import image_uri
from hwpgt.table import Table

Json = dict[str, Any]

WORST_OF_A_SLICE = 3
IMAGE_SIDE_PX = 1200
MOST_CELLS = 4000
MOST_CELL_CHARACTERS = 2000
MOST_RAW_CHARACTERS = 4000
MOST_ERROR_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class _Listed:
    table_id: str
    badness: tuple[float, ...]
    slices: Mapping[str, str]
    line: Json


def list_tables(source: TruthSource, run: Run, verdict: Verdict | None, most_details: int) -> Json:
    """What run.js shows. Its size grows by one short line a table, past `most_details`."""
    worse = {table.table_id: table for table in verdict.worse_tables} if verdict else {}
    listed = [_listed(table, table.table_id in worse) for table in run.scored()]
    listed.sort(key=lambda table: table.badness, reverse=True)
    chosen = _choose(listed, list(worse), most_details)
    details = {pair.table_id: _detail(pair) for pair in run.pairs(chosen)}
    for row in source.rows("tables", ("table_id", "image")):
        if detail := details.get(row["table_id"]):
            with Image.open(io.BytesIO(row["image"]["bytes"])) as image:
                detail |= {"image": image_uri(image, IMAGE_SIDE_PX), "size": image.size}
    for table_id in details.keys() & worse.keys():
        details[table_id]["broken"] = [(c.row, c.col) for c in worse[table_id].broken_cells]
    # Sources and slices repeat, so each table holds only their places in these lists.
    sources: dict[str, int] = {}
    slices: dict[tuple[str, str], int] = {}
    lines = [
        table.line
        | {
            "source": sources.setdefault(table.line["source"], len(sources)),
            "slices": [slices.setdefault(item, len(slices)) for item in table.slices.items()],
        }
        for table in listed
    ]
    return {"tables": lines, "sources": list(sources), "slices": list(slices), "details": details}


def _listed(table: Scored, is_worse: bool) -> _Listed:
    scores = table.scores
    badness = (
        not table.is_layout,
        scores.numeric_cells - scores.numeric_matched,
        scores.row_shifts,
        scores.cells - scores.cells_matched,
        1 - scores.teds,
    )
    return _Listed(table.table_id, badness, slice_values(table), _line(table, is_worse))


def _line(table: Scored, is_worse: bool) -> Json:
    scores = table.scores
    optional = {
        "fragment": table.fragment,
        "layout": table.is_layout,
        "worse": is_worse,
        "shifts": scores.row_shifts,
        "spurious": scores.spurious_numbers,
        "wrongGrid": not scores.exact_structure,
        "errors": {name: count for name, count in scores.numeric_errors.items() if count},
        "status": table.status != "predicted" and table.status,
        "error": (table.error or "")[:MOST_ERROR_CHARACTERS],
    }
    return {
        "id": table.table_id,
        "source": table.source,
        "index": table.table_index,
        "page": table.page,
        "numbers": (scores.numeric_matched, scores.numeric_cells),
        "cells": (scores.cells_matched, scores.cells),
        "teds": round(scores.teds, 4),
    } | {name: value for name, value in optional.items() if value}


def _choose(worst_first: Sequence[_Listed], worse: Sequence[str], most: int) -> Collection[str]:
    """Mostly the worst of all; also those that got worse, and the worst of each slice."""
    seen: Counter[tuple[str, str]] = Counter()
    of_slices = []
    for table in worst_first:
        if any(seen[item] < WORST_OF_A_SLICE for item in table.slices.items()):
            of_slices.append(table.table_id)
        seen.update(table.slices.items())
    ids = [table.table_id for table in worst_first]
    third = -(-most // 3)
    wanted = dict.fromkeys([*ids[:third], *worse[:third], *of_slices[:third], *ids])
    return set(islice(wanted, most))


def _detail(pair: Pair) -> Json:
    scores = pair.scores
    return {
        "truth": _grid(pair.truth),
        "prediction": _grid(pair.prediction),
        "wrong": scores.wrong_cells,
        "spurious": scores.spurious_cells,
        "shifts": [(shift.line, shift.k) for shift in scores.shifted_rows],
        "raw": (pair.raw or "")[:MOST_RAW_CHARACTERS],
    }


def _grid(table: Table) -> Json:
    cells = [
        (
            cell.row,
            cell.col,
            cell.row_span,
            cell.col_span,
            cell.text[:MOST_CELL_CHARACTERS],
            cell.superscripts,
            cell.flags if is_flagged(cell) else (),
            cell.box and [round(side) for side in cell.box],
        )
        for cell in table.cells[:MOST_CELLS]
    ]
    hidden = len(table.cells) - len(cells)
    return {"rows": table.n_rows, "cols": table.n_cols, "cells": cells, "hidden": hidden}
