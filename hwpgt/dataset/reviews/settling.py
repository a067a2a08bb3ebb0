"""Recording decisions, and committing anew the editions that they are about.

The log is written first, and settling twice does no harm. So the next command that changes the
dataset finishes what a killed one began.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from hwpgt.dataset.checks import editions_of, loss_error, parts_among
from hwpgt.dataset.inventory import PDF, Loss, part_files
from hwpgt.dataset.parts import (
    CONTENT_FOLDERS,
    Arrival,
    PartChange,
    commit,
    losses,
    owners_of,
    staging_folder,
    stored_digests,
)
from hwpgt.dataset.reviews.log import SETTLED, Decision, read_log, write_log
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import read_rows, read_shard, write_shard
from hwpgt.dataset.store import Dataset


def record_decisions(dataset: Dataset, decisions: Sequence[Decision]) -> None:
    """Add decisions to the log, and make the rows show them. Call it within `changing`."""
    if not decisions:
        return
    if lost := _lost_rows(dataset):
        raise loss_error(dataset.root, lost)
    write_log(dataset, [*read_log(dataset), *decisions])
    settle(dataset)


def settle(dataset: Dataset) -> None:
    """Make the rows show the decisions that they do not yet."""
    log = read_log(dataset)
    new = log[dataset.manifest().get(SETTLED, 0) :]
    # An edition that is committed anew counts as whole.
    if not new or _lost_rows(dataset):
        return
    # Scanned rows come last, since they are made from the others.
    for origin in sorted({decision.origin for decision in new}):
        documents = {name for d in new if d.origin == origin for name in d.names}
        for part in parts_among(part_files(dataset.root)):
            _commit_anew(dataset, part, origin, documents)
    dataset.update_manifest({SETTLED: len(log)})


def follow_documents(dataset: Dataset) -> None:
    """Note where the decisions' documents are now, before a build gives them yet another name."""
    if not (log := read_log(dataset)):
        return
    paths, contents = defaultdict(set), {}
    for record in read_rows(dataset.root / "documents", ("sha256", "path")):
        if record["sha256"]:
            paths[record["sha256"]].add(record["path"])
            contents[record["path"]] = record["sha256"]

    def followed(decision: Decision) -> Decision:
        hashes = {contents.get(name, name) for name in decision.names}
        names = {name for sha256 in hashes if sha256 in paths for name in (sha256, *paths[sha256])}
        new = sorted(names - decision.names)
        return replace(decision, later_names=[*decision.later_names, *new]) if new else decision

    if (present := list(map(followed, log))) != log:
        write_log(dataset, present)


def _lost_rows(dataset: Dataset) -> list[Loss]:
    return [loss for loss in losses(dataset) if loss.folder != PDF]


def _commit_anew(dataset: Dataset, part: str, origin: str, documents: Collection[str]) -> None:
    """Stage the present rows of the documents with these hashes or paths, in one origin."""
    records, _ = stored_digests(dataset, part)
    key = f"review-{uuid.uuid4().hex}"
    arrivals = [
        Arrival(sha256, *edition, key)
        for sha256, owner in owners_of(records).items()
        if sha256 in documents or owner.path in documents
        for edition in editions_of(owner, part)
        if edition[0] == origin
    ]
    if not arrivals:
        return
    wanted = {arrival.sha256 for arrival in arrivals}
    for folder in CONTENT_FOLDERS:
        shard = dataset.shard(folder, part)
        rows = read_shard(shard) if shard.exists() else ()
        own = (row for row in rows if row["sha256"] in wanted and row["origin"] == origin)
        write_shard(staging_folder(dataset, key) / f"{folder}.parquet", FOLDERS[folder], own)
    commit(dataset, [PartChange(part, records, arrivals, [])])
