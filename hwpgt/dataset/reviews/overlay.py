"""Laying reviewers' decisions over rows as they were built, and taking them off again.

A row of `tables/` keeps the columns that a decision changed in `replaced`. A row that is no truth,
being a draft or excluded, is a row of `rejects/`, and waits whole in `withheld` and `image`.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from hwpgt.dataset.reviews.decisions import OUTDATED, Decisions, Outcome
from hwpgt.dataset.reviews.log import grid_digest, grid_from_json, grid_json
from hwpgt.dataset.schema import REJECTS, TABLES
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.table import Table

DRAFT, EXCLUDED = "draft", "excluded"
WITHHELD_REASONS = (DRAFT, EXCLUDED, OUTDATED)
_ENTRY = "page_entry"
"""A withheld row keeps its entry in its page's `tables` under this key."""
_KEPT_APART = ("source", "split", "image")
_DETAILS = {
    DRAFT: "a parser's draft, which no reviewer has approved",
    EXCLUDED: "a reviewer excluded it",
    OUTDATED: "a reviewer faulted its label, and its text has changed since",
}


def as_built(folder: str, row: Row) -> Row | None:
    """Return a row of `tables/` as it was before any decision. Most rejects have none."""
    if folder == "tables":
        return {**row, **json.loads(row["replaced"] or "{}"), "replaced": None}
    if row["withheld"]:
        return {**json.loads(row["withheld"]), **{name: row.get(name) for name in _KEPT_APART}}
    return None


def as_stored(built: Row, outcome: Outcome) -> tuple[str, Row]:
    """Return the folder that a table belongs in under this outcome, and its row there."""
    if outcome is None:
        return ("rejects", _withheld(built, DRAFT)) if built["drafted_by"] else ("tables", built)
    if isinstance(outcome, str):
        return "rejects", _withheld(built, outcome)
    if not outcome.grid:
        return "rejects", _withheld(built, EXCLUDED, outcome.note)
    changes: Row = {"review": built["review"] or "approved"}
    if outcome.grid != grid_json(Table.from_dict(built)):
        # Imported here, since only a correction needs OpenCV and the rules.
        from hwpgt.dataset.reviews.correction import corrected_columns

        changes = corrected_columns(built, grid_from_json(outcome.grid)) | {"review": "corrected"}
    replaced = json.dumps({name: built[name] for name in changes}, ensure_ascii=False)
    return "tables", built | changes | {"replaced": replaced}


def _withheld(built: Row, reason: str, note: str | None = None) -> Row:
    kept = {name: built.get(name) for name in (*TABLES.names, _ENTRY) if name not in _KEPT_APART}
    return {name: built.get(name) for name in REJECTS.names} | {
        "reason": reason,
        "detail": f"{_DETAILS[reason]}: {note}" if note else _DETAILS[reason],
        "withheld": json.dumps(kept, ensure_ascii=False),
    }


class Overlay:
    """The rows of some whole editions as the decisions have them, whatever they had before."""

    def __init__(
        self, shards: Mapping[str, Path], decisions: Decisions, paths: Mapping[str, str]
    ) -> None:
        """`shards` is by folder, and `paths` gives each document's path by its SHA-256."""
        self._shards = shards
        self._page_ids: set[str] = set()
        entries: dict[str, Row] = {}
        for page in read_shard(shards["pages"], ["page_id", "tables"]):
            self._page_ids.add(page["page_id"])
            entries |= {entry["table_id"]: entry for entry in page["tables"]}
        tables: dict[tuple[object, ...], list[Row]] = defaultdict(list)
        grids: dict[tuple[object, ...], set[str]] = defaultdict(set)
        for folder in ("tables", "rejects"):
            for row in read_shard(shards[folder]):
                if built := as_built(folder, row):
                    built["source"] = paths.get(row["sha256"])
                    built.setdefault(_ENTRY, entries.get(row["table_id"]))
                    edition = row["sha256"], row["origin"], row["variant"]
                    grids[edition].add(grid_digest(Table.from_dict(built)))
                    if folder == "rejects" or row["replaced"] or decisions.may_reach(built):
                        tables[*edition, row["table_index"]].append(self._on_its_page(built))
        self._stored: dict[str, tuple[str, Row]] = {}
        self._entries: dict[str, list[Row]] = defaultdict(list)
        for place, fragments in tables.items():
            outcomes = decisions.outcomes(fragments, grids[place[:-1]])
            for built, outcome in zip(fragments, outcomes, strict=True):
                self._stored[built["table_id"]] = as_stored(built, outcome)
                if built[_ENTRY]:
                    self._entries[built["page_id"]].append(built[_ENTRY])

    def _on_its_page(self, built: Row) -> Row:
        """The page may have been given up as lost while the row was withheld."""
        return built if built["page_id"] in self._page_ids else built | {"page_id": None}

    def rows(self, folder: str) -> Iterator[Row]:
        rows = read_shard(self._shards[folder])
        if folder == "pages":
            yield from map(self._page, rows)
            return
        waiting = {i: row for i, (home, row) in self._stored.items() if home == folder}
        for row in rows:
            if row["table_id"] not in self._stored:
                yield row
            elif row["table_id"] in waiting:
                yield waiting.pop(row["table_id"])
        yield from waiting.values()

    def _page(self, page: Row) -> Row:
        """A withheld table is an ignore region."""
        for entry in self._entries.get(page["page_id"], ()):
            is_truth = self._stored[entry["table_id"]][0] == "tables"
            if is_truth and entry not in page["tables"]:
                page["tables"].append(entry)
                page["ignore"] = [box for box in page["ignore"] if box != entry["box"]]
            elif not is_truth and entry in page["tables"]:
                page["tables"].remove(entry)
                page["ignore"].append(entry["box"])
        return page
