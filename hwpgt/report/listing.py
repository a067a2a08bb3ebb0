"""The list in a run's report: a short line for each table, and for each page with a fault."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.pairs import Scored
from hwpgt.dataset.runs.scope import FOLDERS, Scope
from hwpgt.dataset.runs.summary import Summary, slice_values
from hwpgt.dataset.runs.truth import LABEL_COLUMNS
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.metrics.entities import ENTITY_COUNTS
from hwpgt.metrics.gate import WorseTable
from hwpgt.report.items import Json, count_differing, whole_px

WORST_OF_A_SLICE = 3
MAX_ERROR_CHARACTERS = 500
MAX_BROKEN_TEXTS = 20


def list_lines(
    scope: Scope, run: Run, summary: Summary, worse: Sequence[WorseTable]
) -> dict[str, Json]:
    """By its id, each line for run_list.js: those that the gate names, and then the worst."""
    scored = sorted(map(_table_line, run.scored()), key=_badness, reverse=True)
    by_id = {line["id"]: line for line in scored}
    lines = {table.table_id: _worse_line(table, by_id.get(table.table_id)) for table in worse}
    lines |= {line["id"]: line for line in scored if line["id"] not in lines}
    for words in summary.extractions:
        columns = (*LABEL_COLUMNS, *ENTITY_COUNTS, "status", "error", "undecided")
        for row in read_shard(run.extractions(words).pairs_file, columns):
            # A form that was imported for its entities has no cells, and so no pair.
            line = lines.setdefault(row["table_id"], _label_line(row))
            line.setdefault("entities", {})[words] = _entity_counts(row)
    if summary.info.track != "crops":
        lines |= {line["id"]: line for line in _page_lines(scope, run, summary, scored)}
    return lines


def _without_blanks(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def _table_line(table: Scored) -> Json:
    scores = table.scores
    optional = {
        "fragment": table.fragment,
        "unscored": table.is_unscored,
        "shifts": scores.row_shifts,
        "columnShifts": scores.vertical_shifts,
        "spurious": scores.spurious_numbers,
        "extra": scores.extra_tables,
        "wrongGrid": not scores.exact_structure,
        "errors": _without_blanks(scores.numeric_errors),
        "status": table.status != "predicted" and table.status,
        "error": (table.error or "")[:MAX_ERROR_CHARACTERS],
    }
    return {
        "id": table.table_id,
        "source": table.source,
        "index": table.table_index,
        "page": table.page,
        "pageId": table.page_id,
        "slices": slice_values(table),
        "numbers": (scores.numeric_matched, scores.numeric_cells),
        "cells": (scores.cells_matched, scores.cells),
        "teds": round(scores.teds, 4),
    } | _without_blanks(optional)


def _badness(line: Json) -> tuple[float, ...]:
    numbers, cells = (line[name][1] - line[name][0] for name in ("numbers", "cells"))
    return "unscored" not in line, numbers, line.get("shifts", 0), cells, 1 - line["teds"]


def _worse_line(table: WorseTable, own: Json | None) -> Json:
    if own:
        return own | {"worse": True, "broken": [(c.row, c.col) for c in table.broken_cells]}
    cells = table.broken_cells[:MAX_BROKEN_TEXTS]
    return {
        "id": table.table_id,
        "source": table.source,
        "index": table.table_index,
        "slices": {"origin": table.origin, "variant": table.variant},
        "worse": True,
        "brokenTexts": [(c.row, c.col, c.error, c.truth, c.predicted) for c in cells],
    }


def _label_line(row: Row) -> Json:
    return {
        "id": row["table_id"],
        "source": row["source"],
        "index": row["table_index"],
        "page": row["page"],
        "slices": {axis: row[axis] for axis in ("origin", "variant", "kind")},
    }


def _entity_counts(row: Row) -> Json:
    names = ("entities", "links", "records", "neighbour_links")
    counts = {name: (row[f"matched_{name}"], row[f"true_{name}"]) for name in names}
    wrong = count_differing(row, "entities") + count_differing(row, "links")
    optional = {
        "status": row["status"] != "predicted" and row["status"],
        "error": (row["error"] or "")[:MAX_ERROR_CHARACTERS],
        "undecided": row["undecided"],
    }
    return {"counts": counts, "wrong": wrong} | _without_blanks(optional)


def _page_lines(scope: Scope, run: Run, summary: Summary, scored: Sequence[Json]) -> list[Json]:
    """The pages or PDFs with an extra or a missed table, those with the most extras first."""
    counts = read_shard(run.pages_file, ("page_id", "extra_tables", "spurious_numbers"))
    extras = {row["page_id"]: row for row in counts if row["extra_tables"]}
    missed = Counter(t["pageId"] for t in scored if "status" in t and "unscored" not in t)
    track = summary.info.track
    columns = ["page_id", "source", "page", "origin", "variant"]
    lines = []
    for row in scope.rows(FOLDERS[track], *columns, *(("tables", "ignore") * (track == "pages"))):
        if (page_id := row["page_id"]) in extras or page_id in missed:
            found = extras.get(page_id, {})
            line = {
                "id": page_id,
                "whole": "page" if track == "pages" else "document",
                "source": row["source"] or "",
                "page": row["page"],
                "slices": {axis: row[axis] or "unknown" for axis in ("origin", "variant")},
                "extra": found.get("extra_tables", 0),
                "spurious": found.get("spurious_numbers", 0),
                "missed": missed[page_id],
                "boxes": [(t["table_id"], whole_px(t["box"])) for t in row.get("tables", ())],
                "ignore": [*map(whole_px, row.get("ignore") or ())],
            }
            lines.append(line)
    return sorted(lines, key=lambda line: (-line["extra"], -line["spurious"], -line["missed"]))


def choose(lines: Mapping[str, Json], sources: Sequence[WordSource], most: int) -> set[str]:
    """The ids to hold in the page itself: the gate's, and the worst of all and of each sort."""
    third, sixth = -(-most // 3), -(-most // 6)

    def worst_extractions(words: WordSource) -> list[str]:
        wrong = {
            i: line.get("entities", {}).get(words, {}).get("wrong") for i, line in lines.items()
        }
        return sorted(filter(wrong.__getitem__, wrong), key=wrong.__getitem__, reverse=True)[:sixth]

    wanted = chain(
        (line["id"] for line in lines.values() if "broken" in line),
        islice(lines, third),
        islice((line["id"] for line in lines.values() if "whole" in line), sixth),
        *map(worst_extractions, sources),
        islice(_worst_of_slices(lines), third),
        lines,
    )
    return set(islice(dict.fromkeys(wanted), most))


def _worst_of_slices(lines: Mapping[str, Json]) -> Iterator[str]:
    seen: Counter[tuple[str, str]] = Counter()
    for line in lines.values():
        if any(seen[item] < WORST_OF_A_SLICE for item in line["slices"].items()):
            yield line["id"]
        seen.update(line["slices"].items())


def packed(lines: Mapping[str, Json]) -> Json:
    """Sources and slices repeat, so each line holds only their places in two lists."""
    sources: dict[str, int] = {}
    slices: dict[tuple[str, str], int] = {}
    short = [
        line
        | {
            "source": sources.setdefault(line["source"], len(sources)),
            "slices": [slices.setdefault(item, len(slices)) for item in line["slices"].items()],
            "pageId": page_id if (page_id := line.get("pageId")) in lines else None,
        }
        for line in lines.values()
    ]
    return {"lines": short, "sources": list(sources), "slices": list(slices)}
