"""`hwpgt export`: a dataset in a format that others' training code reads.

The format's module in `hwpgt.formats` writes into a hidden folder, whose files then take the place
of an earlier export's. No other file is ever replaced.
"""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from hwpgt.dataset.runs.info import Selection, names
from hwpgt.dataset.runs.inputs import FILTER_COLUMNS, count_images
from hwpgt.dataset.schema import FOLDERS
from hwpgt.dataset.shards import Row, ShardWriter, open_shard, sync, write_text
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.execution.progress import progress
from hwpgt.formats import DEFAULT_KINDS, EXPORTERS, KINDS
from hwpgt.formats.samples import Samples, Tally

_LISTING = ".hwpgt-export.json"
_STAGING = ".hwpgt-export.part"
_SCRATCH = re.compile(r"\.[0-9a-f]{32}\.part")
"""An export that is killed while it writes the listing leaves such a file."""
_FILE_MANAGERS_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True, slots=True)
class ExportSummary:
    folder: str
    format: str
    tables: Tally
    pages: Tally
    without_header: int
    """This counts the written tables in which the author marked no header row."""

    def to_dict(self) -> dict[str, Any]:
        return dict(TypeAdapter(ExportSummary).dump_python(self, mode="json"))


def export(
    dataset: str | Path,
    folder: str | Path,
    format: str,
    *,
    splits: Sequence[str] = (),
    origins: Sequence[str] = (),
    variants: Sequence[str] = (),
    kinds: Sequence[str] = (),
    keep_flagged: bool = False,
    tokenizer: str | None = None,
) -> ExportSummary:
    """Write the dataset into `folder`, which is new, empty, or an earlier export to replace.

    An empty filter lets everything through, except that layout tables must be asked for.
    `tokenizer` is a hub name or a folder, whose ids the spade format then has.
    """
    check_choice("format", format, EXPORTERS)
    if tokenizer and format != "spade":
        raise HwpgtError("Only the spade format has a tokenizer's ids.")
    options = {"tokenizer": tokenizer} if tokenizer else {}
    for kind in (kinds := names(kinds)):
        check_choice("kind", kind, KINDS)
    data, target = Dataset.open(dataset), Path(folder)
    if any(target.resolve().is_relative_to((data.root / part).resolve()) for part in FOLDERS):
        raise HwpgtError(f"{folder} would be read as rows of the dataset. Name another folder.")
    selection = Selection(origins, splits, variants)
    count_images(data, "crops", selection)
    samples = Samples(_SelectedRows(data, selection), kinds or DEFAULT_KINDS, keep_flagged)
    with _export_folder(target) as staging:
        import_module(f"hwpgt.formats.{format}").export(samples, staging, **options)
        tables, pages = samples.table_tally, samples.page_tally
        if not (tables.written or pages.written):
            reasons = ", ".join(f"{count} {reason}" for reason, count in tables.left_out.items())
            raise HwpgtError(f"No table can be exported as {format}. Left out: {reasons}.")
    return ExportSummary(str(target), format, tables, pages, samples.without_header)


@dataclass(frozen=True, slots=True)
class _SelectedRows:
    """The `Source` through which a format reads the dataset."""

    dataset: Dataset
    selection: Selection

    def rows(self, folder: str) -> Iterator[Row]:
        total = sum(map(self.selection.holds, self.dataset.rows(folder, FILTER_COLUMNS)))
        return progress(filter(self.selection.holds, self.dataset.rows(folder)), folder, total)

    def open_shard(self, path: Path, folder: str) -> AbstractContextManager[ShardWriter]:
        return open_shard(path, FOLDERS[folder])


# The output folder


@contextmanager
def _export_folder(target: Path) -> Iterator[Path]:
    """Give an empty folder whose files become `target`'s if the block ends without an error."""
    _own_files(target)
    is_new = not target.exists()
    # Inside the target, which may be a mount point, a link or the working directory.
    staging = target / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        _replace_contents(target, staging)
    finally:
        shutil.rmtree(staging)
        if is_new and not any(target.iterdir()):
            target.rmdir()


def _files(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        is_bookkeeping = name.parts[0] in (_LISTING, _STAGING) or name.name in _FILE_MANAGERS_LITTER
        is_bookkeeping |= bool(_SCRATCH.fullmatch(name.as_posix()))
        if not is_bookkeeping and (path.is_symlink() or not path.is_dir()):
            yield name.as_posix()


def _own_files(target: Path) -> list[str]:
    """The files that an earlier export wrote there. Raises HwpgtError if there is any other."""
    if target.is_file():
        raise HwpgtError(f"{target} is a file. Name a new or empty folder.")
    try:
        listed = set(json.loads((target / _LISTING).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        listed = set()
    own = []
    for name in _files(target):
        if name not in listed:
            raise HwpgtError(
                f"{target} holds {name}, which no export wrote. Name a new or empty folder."
            )
        own.append(name)
    return own


def _replace_contents(target: Path, staging: Path) -> None:
    old, new = _own_files(target), sorted(_files(staging))
    for path in staging.rglob("*"):
        sync(path)
    # Both are listed meanwhile, so that an export killed here can be run again.
    write_text(target / _LISTING, json.dumps(old + new))
    # The files that list the others go first and come last, so half an export does not load.
    for path in sorted(target.iterdir(), key=Path.is_dir):
        if path.name not in (_LISTING, _STAGING):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in sorted(staging.iterdir(), key=Path.is_file):
        path.rename(target / path.name)
    write_text(target / _LISTING, json.dumps(new))
