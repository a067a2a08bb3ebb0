"""The quick check that a dataset is whole, which neither writes nor locks.

Each shard's size and tail are compared with the inventory. A dataset with no inventory, such as one
from hwpgt 0.3.0, is checked against itself: every row that another refers to must be there.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from hwpgt.dataset.documents import ORIGINAL, SCANNED, DocumentRecord
from hwpgt.dataset.inventory import (
    IMPORTED,
    INVENTORY,
    LISTING,
    PART_NAME,
    PDF,
    Inventory,
    Loss,
    folders_of,
    part_files,
    part_numbers,
    quick_checksum,
    read_inventory,
    shard_name,
)
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import Row, parquet_file, read_shard, reading, repair_advice
from hwpgt.errors import DamagedError

JOURNAL = ".staging/journal.json"
MISSING, UNREADABLE = "is missing", "is cut short or corrupt"
CHANGED = "is not the file that hwpgt last wrote there"
STRAY = "is not one of the dataset's shards"
_MAX_LISTED = 10
_EDITION = ("sha256", "origin", "variant")
_REFERENCES = {
    "tables": (*_EDITION, "table_id", "table_index", "fragment", "n_fragments", "page_id"),
    "pages": (*_EDITION, "page_id", "tables"),
    "rejects": (*_EDITION, "table_index", "fragment"),
}


def check_whole(root: Path, *, has_inventory: bool, absent: frozenset[str]) -> None:
    """Raise DamagedError unless readers would see all the rows, as far as is quick to tell.

    `absent` names the folders that a partial copy was made without. It may lack the inventory too.
    """
    while True:
        state = _state(root)
        faults, lost = _problems(root, state, has_inventory, absent)
        lost = [loss for loss in lost if loss.folder not in (PDF, *absent)]
        if not (faults or lost):
            return
        # What was seen while a writer was changing the files proves nothing.
        if _state(root) == state:
            raise damage_error(root, faults) if faults else loss_error(root, lost)


def damage_error(root: Path, faults: Sequence[str]) -> DamagedError:
    return DamagedError("\n".join([f"{root} is damaged:", *listed(faults), repair_advice(root)]))


def loss_error(root: Path, lost: Iterable[Loss]) -> DamagedError:
    repair = f"hwpgt repair {shlex.quote(str(root))}"
    remedy = (
        f"`{repair}` rebuilds the documents that are still in place. Build or import the others "
        f"again, or put back the shards from a backup. To go on without the lost rows, run "
        f"`{repair} --accept-loss`."
    )
    return DamagedError("\n".join([f"{root} has lost rows:", *listed(loss_lines(lost)), remedy]))


def loss_lines(lost: Iterable[Loss]) -> list[str]:
    folders = defaultdict(set)
    for loss in lost:
        folders[loss.path].add(f"{loss.folder}/")
    return [f"{path}, in {' and '.join(sorted(folders[path]))}" for path in sorted(folders)]


def listed(lines: Sequence[str]) -> list[str]:
    """The first few lines, indented, and a count of the rest."""
    more = [f"and {len(lines) - _MAX_LISTED:,} more"] if len(lines) > _MAX_LISTED else []
    return [f"  {line}" for line in (*lines[:_MAX_LISTED], *more)]


def _state(root: Path) -> tuple[object, ...]:
    """A value that changes whenever one of the dataset's files does."""
    stats = []
    for name in (LISTING, JOURNAL, *part_files(root)):
        with suppress(FileNotFoundError):
            stat = (root / name).stat()
            stats.append((name, stat.st_ino, stat.st_size, stat.st_ctime_ns))
    return tuple(stats)


def _problems(
    root: Path, state: tuple[object, ...], has_inventory: bool, absent: frozenset[str]
) -> tuple[list[str], Sequence[Loss]]:
    try:
        inventory = read_inventory(root)
    except DamagedError as error:
        return [str(error)], ()
    if inventory:
        faults = dict(_checksum_faults(root, inventory, absent))
        lost = [*inventory.lost, *(inventory.coming.lost if inventory.coming else ())]
    elif has_inventory and not absent:
        faults, lost = {LISTING: MISSING}, []
    else:
        faults, lost = _cross_check(root.absolute(), state, absent)
    faults = faults | dict(bad_placeholders(root))
    return [f"{name} {fault}" for name, fault in sorted(faults.items())], lost


def _checksum_faults(
    root: Path, inventory: Inventory, absent: frozenset[str]
) -> Iterator[tuple[str, str]]:
    versions = [inventory.files, *([inventory.coming.files] if inventory.coming else [])]
    for name in {*part_files(root), *(name for files in versions for name in files)}:
        if name.startswith((INVENTORY, *absent)):
            continue
        allowed = [files[name][:2] for files in versions if name in files]
        try:
            if quick_checksum(root / name) not in allowed:
                yield name, CHANGED if allowed else STRAY
        except FileNotFoundError:
            if name in inventory.files:
                yield name, MISSING


def bad_placeholders(root: Path) -> Iterator[tuple[str, str]]:
    """Each folder's `empty.parquet` should have no rows. Nothing is lost if it is missing."""
    for name in (shard_name(folder, "empty") for folder in FOLDERS):
        if (root / name).exists():
            try:
                with reading(root / name), parquet_file(root / name) as shard:
                    if shard.metadata.num_rows:
                        yield name, CHANGED
            except DamagedError:
                yield name, UNREADABLE


# Checking rows against each other, which a repair does too


def folder_for(columns: Collection[str]) -> str | None:
    """The folder that a shard with these columns belongs in."""
    telling_columns = {
        "documents": "editions",
        "tables": "html",
        "pages": "ignore",
        "rejects": "detail",
    }
    return next((folder for folder, column in telling_columns.items() if column in columns), None)


def editions_of(record: DocumentRecord, part: str) -> list[tuple[str, str]]:
    """The origin and variant of each set of rows that carries this record's path."""
    if record.status != "ok" or record.duplicate_of:
        return []
    return [(IMPORTED, ORIGINAL)] if part == IMPORTED else [each[:2] for each in record.editions]


@dataclass(slots=True)
class References:
    """What the rows of one edition say about each other, which shows whether any are gone."""

    fragments: set[tuple[int, int]] = field(default_factory=set)
    n_fragments: dict[int, int] = field(default_factory=dict)
    ids: set[str] = field(default_factory=set)
    wanted: dict[str, str] = field(default_factory=dict)
    """This maps each id that a row refers to, to the folder that should hold it."""

    def add(self, folder: str, row: Row) -> None:
        if folder == "pages":
            self.ids.add(row["page_id"])
            self.wanted |= {table["table_id"]: "tables" for table in row["tables"] or ()}
            return
        self.fragments.add((row["table_index"], row["fragment"] or 0))
        if folder == "tables":
            self.ids.add(row["table_id"])
            self.n_fragments[row["table_index"]] = row["n_fragments"] or 1
            self.wanted |= {row["page_id"]: "pages"} if row["page_id"] else {}

    def update(self, other: "References") -> None:
        self.fragments |= other.fragments
        self.n_fragments |= other.n_fragments
        self.ids |= other.ids
        self.wanted |= other.wanted

    def dangling(self) -> set[str]:
        """The folders that lack a row to which another refers."""
        return {folder for each, folder in self.wanted.items() if each not in self.ids}

    def short_folders(self, n_tables: int | None, origin: str) -> set[str]:
        """The folders that lack rows. A table with neither row nor reject counts for `tables/`."""
        short = self.dangling()
        if origin == SCANNED:
            # Any of a document's pages may have been scanned.
            return short
        fragments = {(i, k) for i, count in self.n_fragments.items() for k in range(count)}
        indices = {index for index, _ in self.fragments}
        if fragments - self.fragments or set(range(n_tables or 0)) - indices:
            short.add("tables")
        return short


def parts_among(names: Iterable[str]) -> list[str]:
    return sorted({found[0] for name in names if (found := PART_NAME.search(name))})


def journalled_parts(root: Path) -> set[str]:
    try:
        return {part for part, *_ in json.loads((root / JOURNAL).read_bytes())}
    except (FileNotFoundError, ValueError, TypeError):
        return set()


def erased_documents(root: Path, parts: Collection[str], held: Iterable[str]) -> list[Loss]:
    """Without an inventory, all that shows a wholly lost document is its PDF or its part's gap."""
    known = {sha256[:20] for sha256 in held}
    lost = [
        Loss(f"the document of {PDF}/{path.name}", path.name[:20], "", "", "tables")
        for path in sorted(root.glob(f"{PDF}/{'[0-9a-f]' * 20}*.pdf"))
        if path.name[:20] not in known
    ]
    return lost or _gaps(parts)


def _gaps(parts: Collection[str]) -> list[Loss]:
    numbers = part_numbers(parts)
    gaps = sorted(set(range(max(numbers, default=0))) - numbers)
    return [Loss(f"the documents of part-{gap:05d}", "", "", "", "tables") for gap in gaps]


@lru_cache(maxsize=8)
def _cross_check(
    root: Path, _state: object, absent: frozenset[str]
) -> tuple[dict[str, str], list[Loss]]:
    """A dataset with no inventory is checked against itself, once for each state of its files."""
    names, under_way = part_files(root), journalled_parts(root)
    parts = parts_among(names)
    faults = {name: STRAY for name in names if not PART_NAME.fullmatch(Path(name).stem)}
    lost: list[Loss] = []
    held: list[str] = []
    for part in parts:
        records: list[DocumentRecord] = []
        references: dict[tuple[str, ...], References] = defaultdict(References)
        # A commit wrote `documents/` last.
        is_new = part in under_way and shard_name("documents", part) not in names
        for folder in () if is_new else set(folders_of(part)) - absent:
            path = root / (name := shard_name(folder, part))
            try:
                with reading(path), parquet_file(path) as shard:
                    if folder_for(shard.schema_arrow.names) != folder:
                        faults[name] = CHANGED
                        continue
                for row in read_shard(path, _REFERENCES.get(folder)):
                    if folder == "documents":
                        records.append(DocumentRecord.from_row(row))
                    else:
                        references[tuple(row[key] for key in _EDITION)].add(folder, row)
            except DamagedError:
                faults[name] = UNREADABLE if name in names else MISSING
        if absent:
            for folder in {f for each in references.values() for f in each.dangling()} - absent:
                faults.setdefault(shard_name(folder, part), CHANGED)
            continue
        held += [*(r.sha256 for r in records if r.sha256), *(each[0] for each in references)]
        lost += [
            Loss(record.path, record.sha256, *edition, folder)
            for record in records
            if record.sha256 and part not in under_way
            for edition in editions_of(record, part)
            for folder in references[record.sha256, *edition].short_folders(
                record.n_tables, edition[0]
            )
        ]
    if not under_way:
        lost += _gaps(parts) if absent else erased_documents(root, parts, held)
    return faults, lost
