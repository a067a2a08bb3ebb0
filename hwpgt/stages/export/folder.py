"""The output folder: an export is written out of sight, and then replaces an earlier one.

No other file is ever replaced.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from hwpgt.dataset.shards import sync, write_text
from hwpgt.errors import HwpgtError

_LISTING = ".hwpgt-export.json"
_STAGING = ".hwpgt-export.part"
_SCRATCH = re.compile(r"\.[0-9a-f]{32}\.part")
"""An export that is killed while it writes the listing leaves such a file."""
_FILE_MANAGERS_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
_SYNCS_AT_ONCE = 16
"""A sync mostly waits for the disk, which can serve many with one commit."""


@contextmanager
def export_folder(target: Path) -> Iterator[Path]:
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


def _files(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yield the path of each file or link, but for the export's own records and for litter."""
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if name in (_LISTING, _STAGING) or _SCRATCH.fullmatch(name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from _files(folder / entry.name, f"{name}/")
            elif entry.name not in _FILE_MANAGERS_LITTER:
                yield name


def _own_files(target: Path) -> list[str]:
    """The files that an earlier export wrote there. Raises HwpgtError if there is any other."""
    if target.is_file():
        raise HwpgtError(f"{target} is a file. Name a new or empty folder.")
    try:
        listed = set(json.loads((target / _LISTING).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        listed = set()
    own = []
    for name in _files(target) if target.exists() else ():
        if name not in listed:
            raise HwpgtError(
                f"{target} holds {name}, which no export wrote. Name a new or empty folder."
            )
        own.append(name)
    return own


def _sync_all(root: Path, files: list[str]) -> None:
    def sync_each(names: Iterable[str]) -> None:
        for name in names:
            sync(root / name)

    folders = {name.rpartition("/")[0] for name in files}
    names = files + list({str(up) for name in folders for up in (name, *Path(name).parents)})
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as threads:
        list(threads.map(sync_each, (names[n::_SYNCS_AT_ONCE] for n in range(_SYNCS_AT_ONCE))))


def _replace_contents(target: Path, staging: Path) -> None:
    old, new = _own_files(target), sorted(_files(staging))
    _sync_all(staging, new)
    # Both are listed meanwhile, so that an export killed here can be run again.
    write_text(target / _LISTING, json.dumps(old + new))
    # The files that list the others go first and come last, so half an export does not load.
    for path in sorted(target.iterdir(), key=Path.is_dir):
        if path.name not in (_LISTING, _STAGING):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in sorted(staging.iterdir(), key=Path.is_file):
        path.rename(target / path.name)
    write_text(target / _LISTING, json.dumps(new))
