"""Paths as users give them: one or many, and in either spelling of Hangul."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

Paths = str | Path | Iterable[str | Path]


def path_list(paths: Paths) -> list[str]:
    """Each path as it was typed. A string is one path, not its letters."""
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def on_disk(path: str) -> str:
    """Korean is typed in NFC, and names that came from macOS are in NFD."""
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    return next(filter(os.path.lexists, spellings), path)


def missing_paths(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not os.path.exists(on_disk(path))]  # noqa: PTH110
