"""The folder that an export fills. A later export replaces only what an earlier one wrote."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hwpgt.dataset.shards import sync, write_text
from hwpgt.errors import HwpgtError

LISTING = ".hwpgt-export.json"
_STAGING = ".hwpgt-export.part"
_SCRATCH = re.compile(r"\.[0-9a-f]{32}\.part")
"""What is left of the listing by an export that was killed while it wrote that."""
_FILE_MANAGERS_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


@contextmanager
def export_folder(target: Path) -> Iterator[Path]:
    """An empty folder whose files become `target`'s if the block ends without an error."""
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


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _files(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        is_bookkeeping = name.parts[0] in (LISTING, _STAGING) or name.name in _FILE_MANAGERS_LITTER
        is_bookkeeping |= bool(_SCRATCH.fullmatch(name.as_posix()))
        if not is_bookkeeping and (path.is_symlink() or not path.is_dir()):
            yield name.as_posix()


def _own_files(target: Path) -> list[str]:
    """Raises if it holds any other."""
    if target.is_file():
        raise HwpgtError(f"{target} is a file. Name a new or empty folder.")
    try:
        listed = set(json.loads((target / LISTING).read_bytes()))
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
    write_text(target / LISTING, json.dumps(old + new))
    # The files that list the others go first and come last, so half an export does not load.
    for path in sorted(target.iterdir(), key=Path.is_dir):
        if path.name not in (LISTING, _STAGING):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in sorted(staging.iterdir(), key=Path.is_file):
        path.rename(target / path.name)
    write_text(target / LISTING, json.dumps(new))
