"""What reviewers have done to the labels that a run is scored on."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hwpgt.dataset.documents import has_own_pdf
from hwpgt.dataset.inventory import IMPORTED
from hwpgt.dataset.reviews.decisions import OUTDATED, Decisions
from hwpgt.dataset.reviews.log import SETTLED, read_log
from hwpgt.dataset.reviews.overlay import DRAFT, WITHHELD_REASONS, as_built, as_stored
from hwpgt.dataset.runs.digests import DIGESTS, STORED, digest_of
from hwpgt.dataset.runs.info import RunInfo
from hwpgt.dataset.runs.kept_truth import KEPT_TRUTH, KeptTruth
from hwpgt.dataset.runs.scope import Scope, TruthSource
from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError
from hwpgt.provenance import ReviewCounts


def withheld_ids(source: TruthSource) -> frozenset[str]:
    """The tables that are no truth, though a stored baseline may still have a copy of them."""
    rows = source.rows("rejects", ("reason", "table_id"))
    ids = {r["table_id"] for r in rows if r["reason"] in WITHHELD_REASONS and r["table_id"]}
    return frozenset(ids | _withheld_copies(source) if isinstance(source, Dataset) else ids)


def _withheld_copies(dataset: Dataset) -> set[str]:
    """A new save or a prune takes a table's id from the dataset, but not from its baselines."""
    ids: set[str] = set()
    if not (log := read_log(dataset)):
        return ids
    present = {row["table_id"] for row in dataset.rows("tables", ["table_id"])}
    decisions = Decisions(log)
    for root in dataset.root.glob(f"runs/[!.]*/{KEPT_TRUTH}"):
        copy = ReviewedCopy(KeptTruth(root, "crops"), decisions)
        with suppress(DamagedError):
            decided = (copy.decided(r) for r in copy.listed(()) if r["table_id"] not in present)
            ids |= {row["table_id"] for folder, row in filter(None, decided) if folder == "rejects"}
    return ids


@dataclass(frozen=True, slots=True)
class ReviewedCopy:
    """A stored baseline's copy, with the corrections of pictures that the dataset no longer has."""

    copy: KeptTruth
    decisions: Decisions
    image_ids: Collection[str] = ()
    """Only the tables of these crops, pages or PDFs are corrected."""

    def rows(self, folder: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        if folder != "tables":
            return self.copy.rows(folder, columns)
        return map(self._corrected, self.listed(TABLES.names if columns is None else columns))

    def listed(self, columns: Sequence[str]) -> Iterator[Row]:
        names = {*columns, "table_id", "page_id", "sha256", "source", STORED}
        return self.copy.rows("tables", sorted(names))

    def decided(self, listed: Row) -> tuple[str, Row] | None:
        """Give its folder and its row as the dataset would, unless no decision fits it."""
        if not self.decisions.are_about(listed["sha256"], listed["source"]):
            return None
        row = listed[STORED].columns(*TABLES.names)
        built = as_built("tables", row) or row
        [outcome] = self.decisions.outcomes([built])
        return None if outcome == OUTDATED else as_stored(built, outcome)

    def _corrected(self, listed: Row) -> Row:
        is_wanted = listed["table_id"] in self.image_ids or listed["page_id"] in self.image_ids
        if not (is_wanted and (found := self.decided(listed)) and found[0] == "tables"):
            return listed
        row = found[1]
        return {c: digest_of(c, row) if c in DIGESTS else row.get(c, v) for c, v in listed.items()}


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
        if info.track != "documents" or has_own_pdf(row["origin"], row["variant"])
    ]
    return ReviewCounts(
        approved=verdicts["approved"],
        corrected=verdicts["corrected"],
        excluded=len(withheld) - withheld.count(DRAFT),
        drafted_by=dict(sorted(drafted.items())),
        waiting_drafts=withheld.count(DRAFT),
    )
