"""Finding all the damage to a dataset, and putting together what survives.

1. Hash every shard. A part is suspect if any of its files differs from the inventory.
2. Read all that can be read of the suspect parts' files, whatever their names.
3. Settle each document's record: from a sound file, else a damaged one, else from its rows.
4. For each set of rows, choose the copy that matches the part's digest file, or else any copy.
5. Record as lost the rows that are missing or altered.
6. Commit the new shards, replay the journal, and check the PDFs.

A file that holds anything that is not carried over is first copied to `damaged/`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hwpgt.dataset.checks import (
    CHANGED,
    JOURNAL,
    MISSING,
    STRAY,
    UNREADABLE,
    References,
    bad_placeholders,
    editions_of,
    erased_documents,
    folder_for,
    journalled_parts,
    listed,
    loss_error,
    parts_among,
)
from hwpgt.dataset.documents import ORIGINAL, DocumentRecord, Edition, at_a_spare_path
from hwpgt.dataset.inventory import (
    IMPORTED,
    INVENTORY,
    LISTING,
    PDF,
    WRITTEN,
    Inventory,
    Loss,
    RowSet,
    checksum,
    digests_of,
    extend_digest,
    file_sha256,
    finish,
    folders_of,
    incoming,
    incoming_rows,
    install,
    next_part,
    part_files,
    read_digest_file,
    read_inventory,
    shard_name,
    stage_records,
)
from hwpgt.dataset.parts import (
    CONTENT_FOLDERS,
    drop_damaged_staging,
    losses,
    owners_of,
    pdf_name,
    recover,
)
from hwpgt.dataset.reviews.log import restore_log
from hwpgt.dataset.reviews.settling import follow_documents, settle
from hwpgt.dataset.schema import ADDED_COLUMNS, FOLDERS
from hwpgt.dataset.shards import (
    Row,
    parquet_file,
    read_shard,
    reading,
    write_shard,
)
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError

_UNKNOWN = ""
"""This is the digest of rows that were lost before one was taken."""
_UNKNOWN_PRINT = "unknown"


@contextmanager
def changing(root: str | Path, accept_loss: bool = False) -> Iterator[tuple[Dataset, list[str]]]:
    """Lock and repair a dataset, and give it with a line for each damaged file that was found.

    Every build, import and repair goes through this.
    Raises DamagedError after the block, whose work is kept, for as long as rows are lost, and
    before it if reviewers' decisions are lost, unless `accept_loss`.
    """
    fault = Dataset(Path(root)).manifest_fault()
    dataset = Dataset.open_or_create(root)
    with dataset.writing():
        damage = [*filter(None, [fault]), *restore_log(dataset, accept_loss), *_restore(dataset)]
        if (dataset.root / "runs").exists():
            # Imported here, since it is slow to load, and every worker of a build would load it.
            from hwpgt.dataset.runs.following import secure_runs

            secure_runs(dataset)
        follow_documents(dataset)
        settle(dataset)
        yield dataset, damage
        # Decisions wait for as long as rows are lost, and the block may have brought those back.
        settle(dataset)
        if lost := [loss for loss in losses(dataset) if loss.folder != PDF]:
            found = ["Found damaged:", *listed(damage)] if damage else []
            lines = ["the work is saved, but " + str(loss_error(dataset.root, lost)), *found]
            raise DamagedError("\n".join(lines))


def _restore(dataset: Dataset) -> list[str]:
    """Repair what needs no document, and return a line for each damaged file."""
    root, notes = dataset.root, list[str]()
    try:
        inventory = read_inventory(root)
    except DamagedError as error:
        dataset.set_aside(LISTING)
        inventory, notes = None, [str(error)]
    if not (inventory or notes) and dataset.has_inventory:
        notes = [f"{LISTING} {MISSING}"]
    inventory = finish(root, inventory) if inventory else None
    notes += _Salvage(dataset, inventory).run()
    if not dataset.has_inventory:
        dataset.update_manifest({"inventory": LISTING})
    drop_damaged_staging(dataset)
    try:
        recover(dataset)
    except DamagedError:
        # Each part is whole with or without its change, and the build that wrote it can be rerun.
        dataset.set_aside(JOURNAL)
        (root / JOURNAL).unlink()
        notes.append(f"{JOURNAL} cannot be replayed, so repeat the build that was interrupted")
    return notes + _check_pdfs(dataset)


def _check_pdfs(dataset: Dataset) -> list[str]:
    root, lost, notes = dataset.root, [loss for loss in losses(dataset) if loss.folder != PDF], []
    for part in parts_among(part_files(root)):
        records, digests = read_digest_file(root, part) if part != IMPORTED else ([], {})
        owners = owners_of(records)
        for row_set, digest in digests.items():
            path = root / (name := pdf_name(row_set.sha256, row_set.variant))
            if row_set.folder != PDF:
                continue
            if not path.exists() or digest not in (_UNKNOWN, file_sha256(path)):
                lost.append(loss := Loss(owners[row_set.sha256].path, *row_set))
                notes.append((loss, f"{name} {CHANGED if path.exists() else MISSING}"))
                dataset.set_aside(name)
    known = set(losses(dataset))
    if set(lost) != known:
        install(root, (), lost)
    return [note for loss, note in notes if loss not in known]


def _readable_rows(path: Path, on_fault: Callable[[], object] = lambda: None) -> Iterator[Row]:
    """A fault in one group of rows leaves the others."""
    with reading(path), parquet_file(path) as shard:
        for group in range(shard.num_row_groups):
            try:
                with reading(path):
                    rows = shard.read_row_group(group).to_pylist()
            except DamagedError:
                on_fault()
            else:
                yield from rows


@dataclass(slots=True)
class _Rows:
    """The rows of one RowSet, as one file has them."""

    source: str
    split: str | None
    digest: str = ""
    references: References = field(default_factory=References)


@dataclass(slots=True)
class _File:
    """All that can be read of a shard."""

    name: str
    folder: str | None = None
    """This is the folder that its columns belong to."""
    is_whole: bool = True
    is_current_format: bool = True
    written_ns: int = 0
    records: list[DocumentRecord] = field(default_factory=list)
    row_sets: dict[RowSet, _Rows] = field(default_factory=dict)

    @classmethod
    def read(cls, root: Path, name: str) -> "_File":
        path, file = root / name, cls(name)

        def on_fault() -> None:
            file.is_whole = False

        try:
            with reading(path), parquet_file(path) as shard:
                columns, metadata = shard.schema_arrow.names, shard.metadata.metadata or {}
        except DamagedError:
            return cls(name, is_whole=False)
        folder = folder_for(columns)
        needed = {*FOLDERS[folder].names} - ADDED_COLUMNS.get(folder, set()) if folder else ()
        if not folder or not {*columns}.issuperset(needed):
            return cls(name, is_whole=False)
        file.folder, file.is_current_format = folder, columns == FOLDERS[folder].names
        file.written_ns = int(written) if (written := metadata.get(WRITTEN, b"")).isdigit() else 0
        for row in _readable_rows(path, on_fault):
            if folder == "documents":
                file.records.append(DocumentRecord.from_row({key: row[key] for key in needed}))
                continue
            rows = file.row_sets.setdefault(
                RowSet.of(row, folder), _Rows(row["source"], row.get("split"))
            )
            rows.digest = extend_digest(rows.digest, row)
            rows.references.add(folder, row)
        return file


@dataclass(slots=True)
class _Part:
    """A suspect part as it is put together again."""

    name: str
    records: list[DocumentRecord] = field(default_factory=list)
    expected: dict[RowSet, str] = field(default_factory=dict)
    digested: set[str | None] = field(default_factory=set)
    """This has the SHA-256 of each document that the digest file covers."""
    chosen: dict[RowSet, _File] = field(default_factory=dict)


class _Salvage:
    """It carries out the steps that the module's docstring lists, up to the commit."""

    def __init__(self, dataset: Dataset, inventory: Inventory | None) -> None:
        self._dataset, self._root = dataset, dataset.root
        self._is_listed = inventory is not None
        self._inventory = inventory or Inventory()
        self._checksums = {name: checksum(self._root / name) for name in part_files(self._root)}
        self._sound = {
            n for n, each in self._checksums.items() if each == self._inventory.files.get(n)
        }
        self._files: dict[str, _File] = {}
        self._part_of: dict[str, str] = {}
        """This maps the SHA-256 of each document that has a record to its part."""
        self._paths: set[tuple[bool, str]] = set()
        """Imported records and built ones may share a path."""
        self._faults = dict(bad_placeholders(self._root))

    def run(self) -> list[str]:
        files = self._inventory.files
        unsound = {*files, *self._checksums} - self._sound
        if self._is_listed and not (unsound or self._faults):
            return []
        for name in unsound if self._is_listed else ():
            is_there = name in self._checksums
            self._faults[name] = MISSING if not is_there else CHANGED if name in files else STRAY
        every = parts_among([*files, *self._checksums])
        # What has been put back from a backup may be what another part lost earlier.
        suspects = every if self._inventory.lost else parts_among(unsound)
        for name in {*self._checksums, *self._faults}:
            is_suspect = name in self._faults or parts_among([name])[0] in suspects
            if is_suspect and (self._root / name).exists():
                self._files[name] = _File.read(self._root, name)
        for name in set(every) - set(suspects):
            rows = read_shard(self._root / shard_name("documents", name))
            self._claim(_Part(name), map(DocumentRecord.from_row, rows))
        parts = self._with_records(suspects)
        lost = [loss for loss in self._inventory.lost if not loss.origin]
        for part in parts:
            self._choose_rows(part)
            lost += self._audit(part)
        under_way = set() if self._is_listed else journalled_parts(self._root)
        if not (self._is_listed or under_way):
            lost += erased_documents(self._root, every, self._part_of)
        self._commit(parts, lost)
        return [
            f"{name} {fault}"
            for name, fault in sorted(self._faults.items())
            if under_way.isdisjoint(parts_among([name]))
        ]

    @cached_property
    def _listed_editions(self) -> set[tuple[str | None, str, str]]:
        """The editions that the suspect parts had when the inventory was written."""
        return {
            (record.sha256, *edition)
            for name in self._sound & self._files.keys()
            for record in self._files[name].records
            for edition in editions_of(record, Path(name).stem)
        }

    def _with_records(self, names: Sequence[str]) -> list[_Part]:
        """The records that are known to be right come first, and those made from rows last."""
        parts = {name: _Part(name) for name in names}
        files = [
            file
            for name, file in sorted(self._files.items())
            if name in self._sound or not self._is_superseded(file)
        ]
        homes = self._homes(files, names)
        intact = set(parts_among(self._checksums)) - set(names)
        for file in sorted(files, key=lambda file: file.name not in self._sound):
            by_part = defaultdict(list)
            own = next(iter(parts_among([file.name])), None)
            for record in file.records:
                # Files may have been swapped, so a record's part is best told by its rows.
                home = own if file.name in self._sound else homes.get(record.sha256, own)
                by_part[home].append(record)
            for name in sorted(set(filter(None, by_part)) - intact):
                self._claim(parts.setdefault(name, _Part(name)), by_part[name])
        for file in files:
            for row_set, rows in file.row_sets.items():
                home = homes[row_set.sha256]
                if row_set.sha256 and row_set.sha256 not in self._part_of and home not in intact:
                    record = DocumentRecord(rows.source, row_set.sha256, split=rows.split)
                    self._claim(parts.setdefault(home, _Part(home)), [record])
                    self._note_fault(shard_name("documents", home))
        for part in parts.values():
            self._read_expected(part)
        return list(parts.values())

    def _homes(self, files: Sequence[_File], suspects: Sequence[str]) -> dict[str | None, str]:
        """Map each SHA-256 to the part whose shards have most of that document's rows."""
        votes: dict[str | None, Counter[str]] = defaultdict(Counter)
        for file in files:
            built = [name for name in parts_among([file.name]) if name != IMPORTED]
            for row_set in file.row_sets:
                votes[row_set.sha256].update([IMPORTED] if row_set.origin == IMPORTED else built)
        built = [name for name in suspects if name != IMPORTED]
        spare = built[0] if built else next_part(parts_among(self._checksums))
        return {
            sha256: max(each, key=each.__getitem__, default=spare) for sha256, each in votes.items()
        }

    def _note_fault(self, name: str) -> None:
        file = self._files.get(name)
        self._faults.setdefault(
            name, (CHANGED if file.is_whole else UNREADABLE) if file else MISSING
        )

    def _is_superseded(self, file: _File) -> bool:
        """Whether its part's digest file is known to be the later word on what the part holds."""
        is_in_its_folder = Path(file.name).parent.name in (file.folder, INVENTORY)
        for part in parts_among([file.name]) if is_in_its_folder else ():
            if (digest_file := shard_name(INVENTORY, part)) in self._sound:
                is_older = 0 < file.written_ns < self._files[digest_file].written_ns
                if file.written_ns and file.name not in self._sound:
                    # It is the newer of the two if the inventory was put back from a backup.
                    return is_older
                return is_older or shard_name("documents", part) in self._sound
        return False

    def _claim(self, part: _Part, records: Iterable[DocumentRecord]) -> None:
        """Give the part those records whose content and path have no record yet."""
        claimed = {}
        for record in records:
            is_taken = (part.name == IMPORTED, record.path) in self._paths
            if record.status == "ok" and record.sha256:
                if record.sha256 in self._part_of:
                    continue
                claimed[record.sha256] = part.name
            elif is_taken:
                continue
            part.records.append(at_a_spare_path(record) if is_taken else record)
            self._paths.add((part.name == IMPORTED, record.path))
        self._part_of |= claimed
        # The shard that had the owner of some copies may have been only partly readable.
        ownerless = set(claimed) - set(owners_of(part.records))
        for index, record in enumerate(part.records) if ownerless else ():
            if record.sha256 in ownerless and record.status == "ok":
                part.records[index] = replace(record, duplicate_of=None)
                ownerless.remove(record.sha256)

    def _read_expected(self, part: _Part) -> None:
        file = self._files.get(shard_name(INVENTORY, part.name))
        # A digest file has a column that `documents/` lacks.
        if not file or file.folder != "documents" or file.is_current_format:
            return
        if file.name in self._sound or shard_name("documents", part.name) not in self._sound:
            with suppress(DamagedError):
                records, digests = read_digest_file(self._root, part.name)
                part.expected = digests
                part.digested = {record.sha256 for record in records}

    def _choose_rows(self, part: _Part) -> None:
        """For each RowSet take the rows that are as written, or else any that are left."""
        offers, has_digests = defaultdict(list), shard_name(INVENTORY, part.name) in self._sound
        for file in self._files.values():
            is_superseded = has_digests and self._is_superseded(file)
            for row_set in file.row_sets:
                is_wanted = row_set in part.expected or not is_superseded
                if is_wanted and self._part_of.get(row_set.sha256) == part.name:
                    offers[row_set].append(file)
        found: dict[str | None, dict[RowSet, _Rows]] = defaultdict(dict)
        for row_set, files in offers.items():
            expected, home = part.expected.get(row_set), shard_name(row_set.folder, part.name)
            ranks = [
                (f.row_sets[row_set].digest == expected, f.name == home, f.name) for f in files
            ]
            part.chosen[row_set] = self._files[max(ranks)[-1]]
            found[row_set.sha256][row_set] = part.chosen[row_set].row_sets[row_set]
        part.records = [_completed(each, found[each.sha256], part.name) for each in part.records]

    def _audit(self, part: _Part) -> Iterator[Loss]:
        """Find what is lost, and bring `expected` up to date for the rest."""
        earlier = {RowSet(*loss[1:]) for loss in self._inventory.lost}
        for sha256, record in owners_of(part.records).items():
            for edition in editions_of(record, part.name):
                row_sets = [RowSet(sha256, *edition, folder) for folder in CONTENT_FOLDERS]
                found = {p: part.chosen[p].row_sets[p] for p in row_sets if p in part.chosen}
                references = References()
                for rows in found.values():
                    references.update(rows.references)
                short = references.short_folders(record.n_tables, edition[0])
                for row_set in row_sets:
                    if self._is_lost(part, row_set, row_set.folder in short, row_set in earlier):
                        part.expected.setdefault(row_set, _UNKNOWN)
                        yield Loss(record.path, *row_set)
                    elif row_set in found:
                        part.expected[row_set] = found[row_set].digest
                    else:
                        part.expected.pop(row_set, None)
                self._expect_pdf(part, RowSet(sha256, *edition, PDF))

    def _expect_pdf(self, part: _Part, row_set: RowSet) -> None:
        has_one = row_set.origin == "rendered" and row_set.variant.startswith((ORIGINAL, "fonts"))
        if has_one and row_set not in part.expected:
            if (pdf := self._root / pdf_name(row_set.sha256, row_set.variant)).exists():
                part.expected[row_set] = file_sha256(pdf)
            elif row_set.sha256 not in part.digested:
                part.expected[row_set] = _UNKNOWN

    def _is_lost(self, part: _Part, row_set: RowSet, is_short: bool, was_lost: bool) -> bool:
        home, file = shard_name(row_set.folder, part.name), part.chosen.get(row_set)
        if digest := part.expected.get(row_set):
            return not file or file.row_sets[row_set].digest != digest
        if home in self._sound and (not file or file.name == home):
            # The shard and the inventory may both be from a backup that predates this edition.
            return was_lost or (is_short and row_set[:3] not in self._listed_editions)
        if row_set in part.expected:
            return is_short or (not file and row_set.folder == "pages")
        if row_set.sha256 in part.digested or row_set.folder not in folders_of(part.name):
            return False
        shard = self._files.get(home)
        if shard and shard.is_whole and shard.folder == row_set.folder:
            # If it is listed, it is not the file that was written, and nothing says how it differs.
            # But a document that a sound digest file lacks was added by an older hwpgt.
            is_later = shard_name(INVENTORY, part.name) in self._sound
            return is_short or (home in self._inventory.files and bool(file) and not is_later)
        # Nothing refers to a page that has no table.
        return is_short or (not file and row_set.folder == "pages")

    def _commit(self, parts: Sequence[_Part], lost: Sequence[Loss]) -> None:
        staged: list[str] = []
        taken: dict[str, set[RowSet]] = defaultdict(set)
        for part in parts:
            for row_set, file in part.chosen.items():
                # Altered rows stay only until their document is built again.
                if file.row_sets[row_set].digest == part.expected.get(row_set):
                    taken[file.name].add(row_set)
            staged += stage_records(self._root, part.name, part.records, part.expected)
            for folder in set(folders_of(part.name)) - {"documents"}:
                if not self._can_stay(part, folder):
                    rows = self._rows(part, folder)
                    staged.append(_stage_rows(self._root, part.name, folder, rows, part.records))
                    if staged[-1] not in self._sound:
                        self._note_fault(staged[-1])
        homes = {
            shard_name(f, part.name) for part in parts for f in (INVENTORY, *folders_of(part.name))
        }
        others: dict[str, Path | None] = {}
        for name, file in self._files.items():
            if Path(name).stem == "empty":
                others[name] = incoming(self._root, name)
                write_shard(incoming(self._root, name), FOLDERS[Path(name).parent.name], [])
            elif name not in homes:
                others[name] = None
                self._faults.setdefault(name, STRAY)
            if not file.is_whole:
                self._faults[name] = UNREADABLE
            is_carried = file.is_whole and taken[name] == set(file.row_sets) and not file.records
            if not is_carried and (file.row_sets or name in self._faults):
                self._dataset.set_aside(name)
        # A reader goes on refusing a damaged shard until its replacement is there.
        going = {*others, *(self._faults.keys() & staged)}
        kept = {name: each for name, each in self._checksums.items() if name not in going}
        kept |= {n: each for n, each in self._inventory.files.items() if n in staged}
        install(self._root, staged, lost, others, kept=kept)

    def _can_stay(self, part: _Part, folder: str) -> bool:
        file = self._files.get(shard_name(folder, part.name))
        if not (file and file.folder == folder and file.is_whole and file.is_current_format):
            return False
        chosen = {
            row_set: each.name for row_set, each in part.chosen.items() if row_set.folder == folder
        }
        owners = owners_of(part.records)
        return chosen == dict.fromkeys(file.row_sets, file.name) and all(
            rows.source == owners[row_set.sha256].path
            and rows.split in (None, owners[row_set.sha256].split)
            for row_set, rows in file.row_sets.items()
        )

    def _rows(self, part: _Part, folder: str) -> Iterator[Row]:
        for name in sorted({file.name for p, file in part.chosen.items() if p.folder == folder}):
            for row in _readable_rows(self._root / name):
                if part.chosen.get(RowSet.of(row, folder)) is self._files[name]:
                    yield row


def _completed(record: DocumentRecord, found: Mapping[RowSet, _Rows], part: str) -> DocumentRecord:
    """Add to a record what its rows show. An edition with no key is built again when it can be."""
    if record.status != "ok":
        return record
    split = record.split or next((rows.split for rows in found.values() if rows.split), None)
    if part == IMPORTED:
        return replace(record, split=split, n_tables=1)
    unknown = {row_set[1:3] for row_set in found} - {edition[:2] for edition in record.editions}
    editions = tuple(sorted([*record.editions, *(Edition(*each, "") for each in unknown)]))
    has_print = any(origin == "printed" for origin, _ in unknown)
    # Rows from a print stay while it is out of reach, but only if the record says that it had one.
    print_path = record.print_path or (_UNKNOWN_PRINT if has_print else None)
    return replace(record, split=split, editions=editions, print_path=print_path)


def _stage_rows(
    root: Path, part: str, folder: str, rows: Iterable[Row], records: Sequence[DocumentRecord]
) -> str:
    owners = owners_of(records)
    with incoming_rows(root, name := shard_name(folder, part), FOLDERS[folder]) as shard:
        for row in rows:
            owner = owners[row["sha256"]]
            shard.add(row | {"source": owner.path, "split": owner.split})
    return name


# Going on without the lost rows


def accept_losses(dataset: Dataset) -> None:
    """Make what survives the whole of the dataset. A document that turns up is built again."""
    root, lost = dataset.root, losses(dataset)
    staged: list[str] = []
    editions = {loss[1:4] for loss in lost if loss.folder != PDF}
    pdfs = {RowSet(*loss[1:]) for loss in lost if loss.folder == PDF}
    for part in parts_among(part_files(root)):
        records, digests = read_digest_file(root, part)
        if not any(row_set[:3] in editions or row_set in pdfs for row_set in digests):
            continue
        digests = {p: digest for p, digest in digests.items() if p.folder == PDF and p not in pdfs}
        for folder in set(folders_of(part)) - {"documents"}:
            staged.append(
                _stage_rows(root, part, folder, _without_dangling(root, part, folder), records)
            )
            digests |= digests_of(read_shard(incoming(root, staged[-1])), folder)
        left = {row_set[:3] for row_set in digests}
        records = [_after_loss(record, part, editions, left) for record in records]
        staged += stage_records(root, part, records, digests)
    traces = [
        f"{PDF}/{path.name}"
        for loss in lost
        if loss.sha256 and not loss.origin
        for path in root.glob(f"{PDF}/{loss.sha256}*")
    ]
    for name in traces:
        dataset.set_aside(name)
    install(root, staged, (), dict.fromkeys(traces))


def _without_dangling(root: Path, part: str, folder: str) -> Iterator[Row]:
    """A shard's rows, less references to lost ones. A page's lost tables become ignore boxes."""
    other, column = ("tables", "table_id") if folder == "pages" else ("pages", "page_id")
    path = root / shard_name(other, part)
    ids = {row[column] for row in read_shard(path, [column])} if path.exists() else set()
    for row in read_shard(root / shard_name(folder, part)):
        if folder == "tables" and row["page_id"] not in ids:
            row["page_id"] = None
        elif folder == "pages":
            row["ignore"] += [t["box"] for t in row["tables"] if t["table_id"] not in ids]
            row["tables"] = [t for t in row["tables"] if t["table_id"] in ids]
        yield row


def _after_loss(
    record: DocumentRecord,
    part: str,
    lost: set[tuple[str, str, str]],
    left: set[tuple[str, str, str]],
) -> DocumentRecord:
    """The record stays, so that the document returns to its split."""
    if part == IMPORTED:
        is_gone = record.status == "ok" and (record.sha256, IMPORTED, ORIGINAL) not in left
        reason = "lost: its row was in a damaged shard; import it again"
        return replace(record, status="failed", reason=reason) if is_gone else record
    editions = (
        each._replace(key="") if (record.sha256, *each[:2]) in lost else each
        for each in record.editions
    )
    return replace(record, editions=tuple(editions))
