"""Which of the reviewers' decisions a row falls under.

A decision is about one picture. One about an original also reaches the original's variants, and
the same table once its document is saved again, for as long as those show the same letters. It
never reaches the other origin, whose picture may well differ.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from hwpgt.dataset.documents import ORIGINAL, SCANNED
from hwpgt.dataset.inventory import IMPORTED
from hwpgt.dataset.reviews.log import Decision, grid_digest, grid_json, letters_digest
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import image_digest
from hwpgt.table import Table

OUTDATED: Literal["review_outdated"] = "review_outdated"
"""A reviewer faulted the table's label, and has not seen this picture with this label."""
_BUILT_ORIGINS = ("rendered", "printed")

Outcome = Decision | Literal["review_outdated"] | None


class Decisions:
    """The decisions of a log that have been neither undone nor followed by another."""

    def __init__(self, log: Sequence[Decision]) -> None:
        stacks: dict[str, list[tuple[int, Decision]]] = defaultdict(list)
        for number, decision in enumerate(log):
            if decision.verdict == "undone":
                del stacks[decision.table_id][-1:]
            else:
                stacks[decision.table_id].append((number, decision))
        self.not_undone = [decision for stack in stacks.values() for _, decision in stack]
        self._numbers = {table_id: stack[-1][0] for table_id, stack in stacks.items() if stack}
        self.standing = {table_id: log[number] for table_id, number in self._numbers.items()}
        self._documents = {name for d in log for name in d.names}
        self._of_table: dict[tuple[str, str, int], list[Decision]] = defaultdict(list)
        self._of_grid: dict[tuple[str, str, str], list[Decision]] = defaultdict(list)
        self._of_place: dict[tuple[str, int, int], list[Decision]] = defaultdict(list)
        self._of_position: dict[tuple[str, str, int, int], list[Decision]] = defaultdict(list)
        self._of_scan: dict[str, list[Decision]] = defaultdict(list)
        for each in self.not_undone:
            self._of_place[each.sha256, each.table_index, each.fragment].append(each)
        for each in self.standing.values():
            if each.origin == SCANNED:
                self._of_scan[each.image_digest].append(each)
            elif each.origin in _BUILT_ORIGINS:
                self._index_built(each)

    def _index_built(self, each: Decision) -> None:
        for name in each.names:
            self._of_grid[name, each.origin, each.grid_digest].append(each)
            if each.variant == ORIGINAL:
                self._of_position[name, each.origin, each.table_index, each.fragment].append(each)
        if each.variant == ORIGINAL:
            self._of_table[each.sha256, each.origin, each.table_index].append(each)

    def are_about(self, sha256: str, path: str) -> bool:
        """Tell whether any decision, even one undone since, may concern this document."""
        return sha256 in self._documents or path in self._documents

    def history(self, built: Row) -> list[Decision]:
        """List the decisions, followed by others or not, whose label this row may have had."""
        of_place = self._of_place.get(
            (built["sha256"], built["table_index"], built["fragment"]), ()
        )
        return [
            each
            for each in of_place
            if built["origin"] in (each.origin, SCANNED)
            and each.variant in (built["variant"], ORIGINAL)
        ]

    def may_reach(self, built: Row) -> bool:
        return bool(self._of_its_table(built) or self.deciding(built))

    def outcomes(self, fragments: Sequence[Row], grids: Collection[str] = ()) -> list[Outcome]:
        """Decide on each fragment of one table in one edition, given their rows as built.

        `grids` has the `grid_digest` of each table of that edition.
        """
        outcomes = [_outcome(self.deciding(row, grids), row) for row in fragments]
        faulted = [d for d in self._of_its_table(fragments[0]) if d.verdict != "approved"]
        # With other page breaks, what was wrong may now be in any fragment.
        is_relaid = any(d.n_fragments != fragments[0]["n_fragments"] for d in faulted)
        if is_relaid or (OUTDATED in outcomes and fragments[0]["origin"] in _BUILT_ORIGINS):
            return [outcome or OUTDATED for outcome in outcomes]
        return outcomes

    def deciding(self, built: Row, grids: Collection[str] = ()) -> Decision | None:
        """Find the latest decision that is about this row or reaches it, whether it fits or not."""
        own = self.standing.get(built["table_id"])
        if built["origin"] == SCANNED and not (own and own.sha256 == built["sha256"]):
            # A new save of its document may have given the table another number.
            same_crop = self._of_scan.get(image_digest(built), ())
            return self._latest(d for d in same_crop if d.sha256 != built["sha256"]) or own
        # A variant may be illegible, whatever is said of its original.
        if (own and own.verdict == "excluded") or built["origin"] not in _BUILT_ORIGINS:
            return own
        same_grid = built["source"], built["origin"], grid_digest(Table.from_dict(built))
        reaching = [d for d in self._of_its_table(built) if d.fragment == built["fragment"]]
        reaching += [
            each
            for each in self._of_grid.get(same_grid, ())
            if each.sha256 != built["sha256"] and each.variant in (ORIGINAL, built["variant"])
        ]
        other = self._latest(reaching) or self._of_its_forerunner(built, grids)
        # Nobody has looked at the variants of an approved table.
        if other and other.verdict == "approved" and other.variant != built["variant"]:
            other = None
        return self._latest(filter(None, (own, other)))

    def _of_its_forerunner(self, row: Row, grids: Collection[str]) -> Decision | None:
        """A new save may have changed a table, and left its label as wrong as it was."""
        position = row["source"], row["origin"], row["table_index"], row["fragment"]
        found = self._latest(self._of_position.get(position, ()))
        # That table may only have moved.
        return None if found and found.grid_digest in grids else found

    def _of_its_table(self, row: Row) -> Sequence[Decision]:
        return self._of_table.get((row["sha256"], row["origin"], row["table_index"]), ())

    def _latest(self, decisions: Iterable[Decision]) -> Decision | None:
        return max(decisions, key=lambda each: self._numbers[each.table_id], default=None)


def _outcome(decision: Decision | None, built: Row) -> Outcome:
    if decision is None:
        return None
    table = Table.from_dict(built)
    if grid_digest(table) == decision.grid_digest or grid_json(table) == decision.grid:
        return decision
    # An approval was of another label, and a label imported since is the later word.
    is_draft = built["drafted_by"]
    if not is_draft and (decision.verdict == "approved" or built["origin"] == IMPORTED):
        return None
    # A scan's source has been corrected since, and otherwise than the scan. Either may be wrong.
    if built["review"] == "corrected" and decision.verdict == "corrected":
        return OUTDATED
    if image_digest(built) == decision.image_digest:
        return decision
    # In another save of the document, the same letters may make other amounts.
    if built["sha256"] != decision.sha256:
        return OUTDATED
    is_alike = letters_digest(table) == decision.letters_digest
    return decision if is_alike or decision.verdict == "excluded" else OUTDATED
