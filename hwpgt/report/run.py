"""A run's report.html, which the templates draw from its summary and from three things made here.

- A list with a short line for each table, and the full picture for the worst.
- The worst extractions from each source of words, with their links.
- The trend: the run beside the others like it, all measured on the same tables.
"""

import heapq
import io
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import fsum
from typing import Any, NamedTuple

from PIL import Image

from hwpgt.dataset.runs.folder import REPORT, Run, all_runs
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import TruthSource
from hwpgt.dataset.runs.pairs import Pair, Scored
from hwpgt.dataset.runs.summary import Summary, slice_values
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.entities import LINK_KINDS, NEIGHBOUR_KINDS, Extraction
from hwpgt.errors import DamagedError
from hwpgt.metrics.entities import EntityScores, right_entities, right_links
from hwpgt.metrics.gate import Verdict
from hwpgt.metrics.scores import rate
from hwpgt.report.page import image_uri, render_page
from hwpgt.table import UNSCORED_KINDS, Table, is_flagged

Json = dict[str, Any]

WORST_OF_A_SLICE = 3
IMAGE_SIDE_PX = 1200
MAX_CELLS = 4000
MAX_CELL_CHARACTERS = 2000
MAX_RAW_CHARACTERS = 4000
MAX_ERROR_CHARACTERS = 500
MAX_TEXT_CHARACTERS = 80
DETAILS_PER_DRAWING = 6
"""A table's links weigh about as much as this many tables of cells, so fewer are shown."""
MAX_RUNS = 20
MIN_SHARED = 0.5
"""A run is left out if it would leave less than this share of the tables to compare on."""


def run_report(dataset: Dataset, run: Run, most_details: int) -> str:
    verdict, source = run.verdict(), run.scope(dataset).source
    return render_page(
        "run.html",
        dataset=dataset.root.resolve().name,
        summary=run.summary(),
        verdict=verdict,
        trend=find_trend(dataset, run),
        listing=_list_tables(source, run, verdict, most_details),
        links=_list_links(source, run, most_details),
    )


def _images(source: TruthSource, ids: Collection[str]) -> dict[str, tuple[str, int, int]]:
    """Map each of these tables to a small copy of its image, and the original width and height."""
    images = {}
    for row in source.rows("tables", ("table_id", "image")) if ids else ():
        if row["table_id"] in ids:
            with Image.open(io.BytesIO(row["image"]["bytes"])) as image:
                images[row["table_id"]] = (image_uri(image, IMAGE_SIDE_PX), *image.size)
    return images


# The list of tables


@dataclass(frozen=True, slots=True)
class _Listed:
    table_id: str
    badness: tuple[float, ...]
    slices: Mapping[str, str]
    line: Json


def _list_tables(source: TruthSource, run: Run, verdict: Verdict | None, most_details: int) -> Json:
    """The data for run_list.js. Past `most_details`, it grows by only a short line a table."""
    worse = {table.table_id: table for table in verdict.worse_tables} if verdict else {}
    listed = [_listed(table, table.table_id in worse) for table in run.scored()]
    listed.sort(key=lambda table: table.badness, reverse=True)
    chosen = _choose(listed, list(worse), most_details)
    details = {pair.table_id: _detail(pair) for pair in run.pairs(chosen)}
    for table_id, (uri, *size) in _images(source, details).items():
        details[table_id] |= {"image": uri, "size": size}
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
        not table.is_unscored,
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
        "layout": table.is_unscored,
        "worse": is_worse,
        "shifts": scores.row_shifts,
        "spurious": scores.spurious_numbers,
        "wrongGrid": not scores.exact_structure,
        "errors": {name: count for name, count in scores.numeric_errors.items() if count},
        "status": table.status != "predicted" and table.status,
        "error": (table.error or "")[:MAX_ERROR_CHARACTERS],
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
    """The tables to show in full: the worst, those that got worse, and each slice's worst."""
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
        "raw": (pair.raw or "")[:MAX_RAW_CHARACTERS],
    }


def _grid(table: Table) -> Json:
    cells = [
        (
            cell.row,
            cell.col,
            cell.row_span,
            cell.col_span,
            cell.text[:MAX_CELL_CHARACTERS],
            cell.superscripts,
            cell.flags if is_flagged(cell) else (),
            cell.box and [round(side) for side in cell.box],
        )
        for cell in table.cells[:MAX_CELLS]
    ]
    hidden = len(table.cells) - len(cells)
    return {"rows": table.n_rows, "cols": table.n_cols, "cells": cells, "hidden": hidden}


# The extractions


def _list_links(source: TruthSource, run: Run, most_details: int) -> Json:
    """The data for run_links.js."""
    most = -(-most_details // DETAILS_PER_DRAWING)
    tables = {words: _worst(run, words, most) for words in run.summary().extractions}
    wanted = {table["id"] for listed in tables.values() for table in listed}
    return {"kinds": LINK_KINDS, "tables": tables, "images": _images(source, wanted)}


def _worst(run: Run, words: WordSource, most: int) -> list[Json]:
    rows = read_shard(run.extractions(words).pairs_file)
    return [_drawing(row) for row in heapq.nlargest(most, rows, _badness)]


def _badness(row: Row) -> tuple[int, int]:
    links = row["true_links"] + row["predicted_links"] - 2 * row["matched_links"]
    entities = row["true_entities"] + row["predicted_entities"] - 2 * row["matched_entities"]
    return links + entities, row["true_links"]


def _drawing(row: Row) -> Json:
    truth, prediction = Extraction.from_dict(row["truth"]), Extraction.from_dict(row["prediction"])
    scores = EntityScores.from_dict(row)
    return {
        "id": row["table_id"],
        **{name: row[name] for name in ("source", "table_index", "origin", "variant")},
        **{name: row[name] for name in ("status", "error", "undecided")},
        "counts": {
            "entities": (scores.matched_entities, scores.true_entities),
            "links": (scores.matched_links, scores.true_links),
            "records": (scores.matched_records, scores.true_records),
            "neighbours": (scores.matched_neighbour_links, scores.true_neighbour_links),
        },
        "truth": _side(truth, prediction, truth.has_classes),
        "prediction": _side(prediction, truth, truth.has_classes),
    }


def _side(own: Extraction, other: Extraction, has_classes: bool) -> Json:
    """Each entity and link ends with whether the other side lacks it, as the scores count that."""
    entities, links = right_entities(other, own), right_links(other, own)
    return {
        "entities": [
            (
                entity.label,
                entity.text[:MAX_TEXT_CHARACTERS],
                [round(side) for side in entity.box],
                int(has_classes and index not in entities),
            )
            for index, entity in enumerate(own.entities)
        ],
        "links": [
            (
                link.source,
                link.target,
                LINK_KINDS.index(link.kind),
                int(link not in links and (has_classes or link.kind in NEIGHBOUR_KINDS)),
            )
            for link in own.links
        ],
    }


# The trend


class _Counts(NamedTuple):
    numeric_matched: float
    numeric_cells: float
    row_shifts: float
    cells_matched: float
    cells: float
    teds: float


_Tables = dict[tuple[str, str], _Counts]
"""The key is a table's id and the digest of its truth."""


@dataclass(frozen=True, slots=True)
class TrendPoint:
    run: str
    created: str
    parser: str
    accepted: bool | None
    has_report: bool
    numeric_cell_match: float | None
    row_shifts: int
    cell_match: float | None
    teds: float | None


@dataclass(frozen=True, slots=True)
class Trend:
    points: tuple[TrendPoint, ...]
    """The oldest run comes first."""
    tables: int
    left_out: int


def find_trend(dataset: Dataset, run: Run) -> Trend:
    """Runs are compared on the tables they share, so that new documents do not move the trend."""
    summary = run.summary()
    others = [other for other in all_runs(dataset) if other != run]
    shown = {run: _tables(run)}
    shared = set(shown[run])
    least = max(MIN_SHARED * len(shared), 1)
    for other in _comparable(others, summary):
        if len(shown) == MAX_RUNS:
            break
        try:
            tables = _tables(other)
        except DamagedError:
            continue
        if len(shared & tables.keys()) >= least:
            shared &= tables.keys()
            shown[other] = tables
    points = [_point(each, [tables[key] for key in shared]) for each, tables in shown.items()]
    points.sort(key=lambda point: point.created)
    left_out = sum(other not in shown and not _is_copy(other) for other in others)
    return Trend(tuple(points), len(shared), left_out)


def _is_copy(run: Run) -> bool:
    info = run.readable_info()
    return bool(info and info.promoted_from)


def _comparable(runs: list[Run], summary: Summary) -> list[Run]:
    """The runs like this one, newest first. A stored baseline counts if its original is gone."""
    by_time: dict[str, Run] = {}
    for run in runs:
        if (
            (other := run.readable_summary())
            and (other.info.track, other.signature) == (summary.info.track, summary.signature)
            and other.info.finished
            and other.info.created != summary.info.created
            and not (_is_copy(run) and other.info.created in by_time)
        ):
            by_time[other.info.created] = run
    return [by_time[created] for created in sorted(by_time, reverse=True)]


def _tables(run: Run) -> _Tables:
    rows = read_shard(
        run.pairs_file, ("table_id", "truth_digest", "kind", "status", *_Counts._fields)
    )
    return {
        (row["table_id"], row["truth_digest"]): _Counts(*(row[name] for name in _Counts._fields))
        for row in rows
        if row["kind"] not in UNSCORED_KINDS and row["status"] not in ("unpredicted", "stale")
    }


def _point(run: Run, tables: list[_Counts]) -> TrendPoint:
    sums = _Counts(*(fsum(getattr(table, name) for table in tables) for name in _Counts._fields))
    info, verdict = run.info(), run.verdict()
    return TrendPoint(
        run=run.name,
        created=info.created,
        parser=info.parser,
        accepted=verdict.accepted if verdict else None,
        has_report=(run.root / REPORT).is_file(),
        numeric_cell_match=rate(sums.numeric_matched, sums.numeric_cells),
        row_shifts=round(sums.row_shifts),
        cell_match=rate(sums.cells_matched, sums.cells),
        teds=rate(sums.teds, len(tables)),
    )
