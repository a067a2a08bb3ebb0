"""`reviews/decisions.parquet`: every decision of a reviewer, oldest first.

It has a second copy in `inventory/`. The manifest counts the decisions that the rows show, which
tells both a change that was interrupted and a log that has lost its end.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

import pyarrow as pa

from hwpgt.dataset.checks import CHANGED, MISSING
from hwpgt.dataset.inventory import INVENTORY
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, open_shard, read_shard
from hwpgt.dataset.store import Dataset, stable_id
from hwpgt.errors import DamagedError
from hwpgt.table import Cell, Table

LOG = "reviews/decisions.parquet"
SETTLED = "settled_decisions"
"""This is the manifest's count of the decisions that the rows show."""
_COPIES = (f"{INVENTORY}/decisions.parquet", LOG)


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    table_id: str
    verdict: Literal["approved", "corrected", "excluded", "undone"]
    """The last of these takes back the table's latest decision that still stands."""
    time: str
    file: str | None = None
    """This is the workbook or the file of labels that it came from."""
    sheet: str | None = None
    """This is a hash of what the reviewer was shown and what came back."""
    note: str | None = None
    grid: str | None = None
    """This is the label that the reviewer vouches for, as `grid_json` writes it."""
    replaced_html: str | None = None
    # The row that was shown, as it was built:
    source: str
    sha256: str
    origin: str
    variant: str
    table_index: int
    fragment: int
    n_fragments: int
    image_digest: str
    grid_digest: str
    letters_digest: str
    later_names: list[str] = field(default_factory=list)
    """These are the paths and hashes that its document has had since, by moves and new saves."""

    @property
    def names(self) -> set[str]:
        return {self.sha256, self.source, *self.later_names}


_TYPES: dict[object, pa.DataType] = {int: pa.int32(), list[str]: pa.list_(pa.string())}
_SCHEMA = pa.schema([(each.name, _TYPES.get(each.type, pa.string())) for each in fields(Decision)])


def grid_json(table: Table) -> str:
    """Write what a reviewer can change: each cell's place, spans, text and superscripts."""
    cells = [(c.row, c.col, c.row_span, c.col_span, c.text, c.superscripts) for c in table.cells]
    return json.dumps([table.n_rows, table.n_cols, cells], ensure_ascii=False)


def grid_from_json(written: str) -> Table:
    n_rows, n_cols, listed = json.loads(written)
    cells = (
        Cell(row, col, row_span, col_span, text, tuple((start, end) for start, end in raised))
        for row, col, row_span, col_span, text, raised in listed
    )
    return Table(n_rows, n_cols, tuple(cells))


def grid_digest(table: Table) -> str:
    return stable_id(grid_json(table))


def letters_digest(table: Table) -> str:
    """Hash the table's letters, which stay the same when only its grid is labelled otherwise."""
    return stable_id("".join(sorted("".join("".join(c.text.split()) for c in table.cells))))


def read_log(dataset: Dataset) -> list[Decision]:
    """Read the longer of the two copies, since one may be damaged, or older."""
    return max((_read_copy(dataset, name) for name in _COPIES), key=len)


def _read_copy(dataset: Dataset, name: str) -> list[Decision]:
    try:
        return [Decision(**row) for row in read_shard(dataset.root / name)]
    except (DamagedError, TypeError):
        return []


def write_log(dataset: Dataset, log: Sequence[Decision]) -> None:
    for name in _COPIES:
        with open_shard(dataset.root / name, _SCHEMA, ROWS_PER_LARGE_GROUP) as shard:
            for decision in log:
                shard.add(asdict(decision))


def restore_log(dataset: Dataset, accept_loss: bool) -> list[str]:
    """Mend one copy from the other, and return a line for each that was damaged."""
    copies = {name: _read_copy(dataset, name) for name in _COPIES}
    log, settled = max(copies.values(), key=len), dataset.manifest().get(SETTLED, 0)
    if len(log) < settled and not accept_loss:
        raise DamagedError(
            f"{dataset.root / LOG} and its copy hold {len(log):,} of the reviewers' {settled:,} "
            "decisions, and a rebuild would bring back the labels that they replaced. Put the "
            "file back from a backup. Or run `hwpgt repair --accept-loss`, and import the "
            "workbooks again after the next rebuild."
        )
    faults = {
        name: CHANGED if (dataset.root / name).exists() else MISSING
        for name, copy in copies.items()
        if len(copy) < settled
    }
    for name in faults:
        dataset.set_aside(name)
    if faults or any(copy != log for copy in copies.values()):
        write_log(dataset, log)
    if len(log) < settled:
        dataset.update_manifest({SETTLED: len(log)})
    return [f"{name} {fault}" for name, fault in faults.items()]
