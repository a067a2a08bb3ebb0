"""The tables that can be reviewed, as they stand, and the decisions that can be made on one."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from hwpgt.dataset.checks import parts_among
from hwpgt.dataset.inventory import part_files
from hwpgt.dataset.reviews.decisions import Decisions
from hwpgt.dataset.reviews.log import Decision, grid_digest, grid_json, letters_digest, read_log
from hwpgt.dataset.reviews.overlay import DRAFT, as_built, as_stored
from hwpgt.dataset.runs.info import now
from hwpgt.dataset.runs.inputs import batches_of
from hwpgt.dataset.schema import REJECTS, TABLES
from hwpgt.dataset.shards import Row, read_shard
from hwpgt.dataset.store import Dataset, image_digest
from hwpgt.formats.html import to_html
from hwpgt.table import Table

State = Literal["draft", "unreviewed", "approved", "corrected", "excluded"]
_LISTED = ("table_id", "source", "sha256", "origin", "variant", "table_index", "fragment", "n_rows")


@dataclass(frozen=True, slots=True)
class Subject:
    built: Row
    """This is its row as it was built, imported or drafted."""
    table: Table
    """This is its present label. One that is withheld has the label that it was built with."""
    state: State
    n_decisions: int = 0
    """This counts its own that have not been undone."""

    @property
    def is_truth(self) -> bool:
        return self.state not in ("draft", "excluded")

    def decision(self, grid: Table | None, file: str) -> Decision | None:
        """Vouch for this grid, or with none exclude the table. Returns None if that is so now."""
        if grid and grid_json(grid) != grid_json(self.table):
            grid = without_unused_lines(grid)
        written, built = grid_json(grid) if grid else None, Table.from_dict(self.built)
        if self.state == "excluded" and not grid:
            return None
        if self.state in ("approved", "corrected") and written == grid_json(self.table):
            return None
        place = ("table_id", "source", "sha256", "origin", "variant", "table_index", "fragment")
        decision = Decision(
            **{name: self.built[name] for name in (*place, "n_fragments")},
            verdict="corrected" if grid else "excluded",
            time=now(),
            file=file,
            grid=written,
            replaced_html=to_html(self.table),
            image_digest=image_digest(self.built),
            grid_digest=grid_digest(built),
            letters_digest=letters_digest(built),
        )
        # One that could not be applied must fail here, and not in every later commit.
        as_stored(self.built, decision)
        return replace(decision, verdict="approved") if written == grid_json(built) else decision


def without_unused_lines(table: Table) -> Table:
    """Drop the grid lines on which no cell begins, as merging leaves them. No picture shows one."""
    rows = {line: n for n, line in enumerate(sorted({c.row for c in table.cells} | {table.n_rows}))}
    cols = {line: n for n, line in enumerate(sorted({c.col for c in table.cells} | {table.n_cols}))}
    cells = (
        replace(
            cell,
            row=rows[cell.row],
            col=cols[cell.col],
            row_span=rows[cell.rows.stop] - rows[cell.row],
            col_span=cols[cell.cols.stop] - cols[cell.col],
        )
        for cell in table.cells
    )
    return Table(len(rows) - 1, len(cols) - 1, tuple(cells))


def _state(folder: str, row: Row) -> State:
    if folder == "tables":
        return row["review"] or "unreviewed"
    return "draft" if row["reason"] == DRAFT else "excluded"


def _shards(dataset: Dataset, folder: str) -> Iterator[Path]:
    """No commit rewrites a shard of the user's own, so its rows cannot be reviewed."""
    shards = (dataset.shard(folder, part) for part in parts_among(part_files(dataset.root)))
    return filter(Path.exists, shards)


def _rows(dataset: Dataset, folder: str, columns: Sequence[str]) -> Iterator[Row]:
    for shard in _shards(dataset, folder):
        yield from (dict.fromkeys(columns) | row for row in read_shard(shard, columns))


def list_subjects(dataset: Dataset) -> Iterator[Row]:
    """Yield where each table comes from, with its `kind`, `split` and `state`."""
    for row in _rows(dataset, "tables", (*_LISTED, "kind", "split", "review")):
        # A row that was imported for its entities has no grid.
        if row["n_rows"]:
            yield row | {"state": _state("tables", row)}
    splits = {r["sha256"]: r["split"] for r in _rows(dataset, "documents", ("sha256", "split"))}
    for row in _rows(dataset, "rejects", (*_LISTED, "reason", "withheld")):
        if withheld := row.pop("withheld"):
            told = {"kind": json.loads(withheld)["kind"], "split": splits.get(row["sha256"])}
            yield row | told | {"state": _state("rejects", row)}


def image_digests(dataset: Dataset) -> dict[str, str]:
    """Map each table's id to the SHA-256 of its image, unless importing that would replace it.

    An import replaces a waiting draft, and a row that was itself imported from those bytes.
    """
    digests = {}
    columns = ("table_id", "sha256", "n_rows", "image")
    for folder, more in (("tables", ["drafted_by"]), ("rejects", ["withheld", "reason"])):
        for row in _rows(dataset, folder, (*columns, *more)):
            if row["image"] and row["n_rows"] and row.get("reason") != DRAFT:
                digest = hashlib.sha256(row["image"]["bytes"]).hexdigest()
                told = json.loads(row["withheld"]) if folder == "rejects" else row
                if digest != row["sha256"] or told["drafted_by"]:
                    digests[row["table_id"]] = digest
    return digests


def read_subjects(dataset: Dataset, table_ids: Collection[str]) -> dict[str, Subject]:
    """Read those of these tables that the dataset has."""
    found = {}
    counts = Counter(each.table_id for each in Decisions(read_log(dataset)).not_undone)
    for folder, schema in (("tables", TABLES), ("rejects", REJECTS)):
        shards = _shards(dataset, folder)
        for batch in batches_of(shards, "table_id", (), lambda r: r.get("table_id") in table_ids):
            for row in batch.columns(*schema.names):
                if (built := as_built(folder, row)) and built["n_rows"]:
                    label = Table.from_dict(row if folder == "tables" else built)
                    table_id, state = row["table_id"], _state(folder, row)
                    found[table_id] = Subject(built, label, state, counts[table_id])
    return found
