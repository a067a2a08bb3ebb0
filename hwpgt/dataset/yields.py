"""How many native tables became rows, and why the others did not."""

from collections import Counter
from dataclasses import dataclass, field

from hwpgt.dataset.documents import SCANNED
from hwpgt.dataset.shards import read_shard, shard_paths
from hwpgt.dataset.store import Dataset

NOT_SOUGHT = ("no_print", "print_shared")
"""These tables had no print of their own to be found in, so they are no part of its yield."""
_IDENTITY = ("origin", "variant", "sha256", "table_index")
_COLUMNS = (*_IDENTITY, "table_id")


@dataclass(slots=True)
class Yield:
    """`verified` and the counts in `rejected` add up to `tables`."""

    origin: str
    variant: str
    tables: int = 0
    verified: int = 0
    """This counts the tables of which every fragment is a row."""
    rows: int = 0
    rejected: dict[str, int] = field(default_factory=Counter)

    @property
    def sought(self) -> int:
        return self.tables - sum(self.rejected.get(reason, 0) for reason in NOT_SOUGHT)


def count_yields(dataset: Dataset) -> list[Yield]:
    yields: dict[tuple[str, str], Yield] = {}

    def of(origin: str, variant: str) -> Yield:
        return yields.setdefault((origin, variant), Yield(origin, variant))

    names = {p.stem for folder in ("tables", "rejects") for p in shard_paths(dataset.root / folder)}
    # A document's rows share a shard name, so memory stays at one shard's worth.
    for name in sorted(names):
        outcomes: dict[tuple[str, ...], str | None] = {}
        for folder, columns in (("rejects", (*_COLUMNS, "reason")), ("tables", _COLUMNS)):
            shard = dataset.shard(folder, name)
            for row in read_shard(shard, columns) if shard.exists() else ():
                # Each scan of each fragment stands by itself.
                keys = _COLUMNS if row["origin"] == SCANNED else _IDENTITY
                outcomes.setdefault(tuple(row[key] for key in keys), row.get("reason"))
                of(row["origin"], row["variant"]).rows += folder == "tables"
        for (origin, variant, *_), reason in outcomes.items():
            counts = of(origin, variant)
            counts.tables += 1
            if reason:
                counts.rejected[reason] += 1
            else:
                counts.verified += 1
    for counts in yields.values():
        counts.rejected = dict(Counter(counts.rejected).most_common())
    return [yields[key] for key in sorted(yields)]
