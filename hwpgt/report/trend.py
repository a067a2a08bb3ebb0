"""The trend in a run's report: the run beside the others like it, all on the same tables."""

from dataclasses import dataclass
from math import fsum
from pathlib import Path
from typing import NamedTuple

from hwpgt.dataset.runs.folder import REPORT, Run, all_runs
from hwpgt.dataset.runs.pairs import UNSEEN
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError
from hwpgt.metrics.scores import rate
from hwpgt.report.page import link
from hwpgt.table import UNSCORED_KINDS

MAX_RUNS = 20
MIN_SHARED = 0.5
"""A run is left out if it would leave less than this share of the tables to compare on."""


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
    report: str | None
    """The address of its report, if it has one."""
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


def find_trend(dataset: Dataset, run: Run, page: Path) -> Trend:
    """Runs are compared on the tables they share, so that new documents do not move the trend.

    Their reports are addressed from the file at `page`.
    """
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
    points = [_point(each, [own[key] for key in shared], page) for each, own in shown.items()]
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
        if row["kind"] not in UNSCORED_KINDS and row["status"] not in UNSEEN
    }


def _point(run: Run, tables: list[_Counts], page: Path) -> TrendPoint:
    sums = _Counts(*(fsum(getattr(table, name) for table in tables) for name in _Counts._fields))
    info, verdict = run.info(), run.verdict()
    return TrendPoint(
        run=run.name,
        created=info.created,
        parser=info.parser,
        accepted=verdict.accepted if verdict else None,
        report=link(run.root / REPORT, page),
        numeric_cell_match=rate(sums.numeric_matched, sums.numeric_cells),
        row_shifts=round(sums.row_shifts),
        cell_match=rate(sums.cells_matched, sums.cells),
        teds=rate(sums.teds, len(tables)),
    )
