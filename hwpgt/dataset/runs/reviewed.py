"""What reviewers have done to the labels that a run is scored on."""

from collections import Counter
from collections.abc import Collection

from hwpgt.dataset.inventory import IMPORTED
from hwpgt.dataset.reviews.log import SETTLED
from hwpgt.dataset.reviews.overlay import DRAFT, WITHHELD_REASONS
from hwpgt.dataset.runs.info import RunInfo
from hwpgt.dataset.runs.scope import Scope, TruthSource
from hwpgt.dataset.store import Dataset
from hwpgt.provenance import ReviewCounts


def withheld_ids(source: TruthSource) -> frozenset[str]:
    """The tables that are no truth, though a stored baseline may still have a copy of them."""
    rows = source.rows("rejects", ("reason", "table_id"))
    return frozenset(
        r["table_id"] for r in rows if r["reason"] in WITHHELD_REASONS and r["table_id"]
    )


def count_reviews(
    dataset: Dataset, scope: Scope, info: RunInfo, left_out: Collection[str] = ()
) -> ReviewCounts:
    """Count over the scope's tables but `left_out`, and those that it would have had."""
    if SETTLED not in dataset.manifest():
        return ReviewCounts()
    held: set[str] = set()
    verdicts: Counter[str] = Counter()
    drafted: Counter[str] = Counter()
    for row in scope.rows("tables", "table_id", "page_id", "review", "drafted_by"):
        if row["table_id"] not in left_out and (info.track == "crops" or row["page_id"]):
            held.add(row["table_id"])
            verdicts[row["review"]] += 1
            drafted.update(filter(None, [row["drafted_by"]]))
    splits = {row["sha256"]: row["split"] for row in dataset.rows("documents", ("sha256", "split"))}
    withheld = [
        row["reason"]
        for row in dataset.rows("rejects", ("table_id", "sha256", "origin", "variant", "reason"))
        if row["reason"] in WITHHELD_REASONS and row["table_id"] not in held
        if info.selection.holds(row | {"split": splits.get(row["sha256"])})
        if row["sha256"] not in scope.left_out
        if info.track == "crops" or row["origin"] != IMPORTED
    ]
    return ReviewCounts(
        approved=verdicts["approved"],
        corrected=verdicts["corrected"],
        excluded=len(withheld) - withheld.count(DRAFT),
        drafted_by=dict(sorted(drafted.items())),
        waiting_drafts=withheld.count(DRAFT),
    )
