"""What a dataset's folder may still hold of documents that have been pruned.

A prune takes only what a build can make again, so it leaves people's work and the record of runs.
"""

from hwpgt.dataset.reviews.log import SETTLED, Decision, read_log, write_log
from hwpgt.dataset.shards import read_rows
from hwpgt.dataset.store import Dataset

_FOLDERS = ("damaged", "reports", "runs", "scans/files", "workbooks")


def leftovers(dataset: Dataset) -> list[str]:
    """Name the folders that may have a pruned document's text or pictures."""
    folders = [name for name in _FOLDERS if any((dataset.root / name).glob("*"))]
    if _still_wanted(dataset, log := read_log(dataset)) != log:
        folders.append("reviews")
    return [f"{name}/" for name in sorted(folders)]


def erase_decisions(dataset: Dataset) -> int:
    """Erase and count the decisions about documents that have left. Call it within `changing`."""
    dataset.check_whole()
    kept = _still_wanted(dataset, log := read_log(dataset))
    if kept != log:
        # In this order, or a log that is shorter than its count would pass for a damaged one.
        dataset.update_manifest({SETTLED: len(kept)})
        write_log(dataset, kept)
    return len(log) - len(kept)


def _still_wanted(dataset: Dataset, log: list[Decision]) -> list[Decision]:
    """A decision reaches a document that has moved, and one that has been saved again."""
    records = read_rows(dataset.root / "documents", ("sha256", "path"))
    present = {name for record in records for name in record.values()}
    # A table's decisions stay or go together, since one may undo another.
    tables = {each.table_id for each in log if not present.isdisjoint(each.names)}
    return [each for each in log if each.table_id in tables]
