"""Arguments that take one path or many."""

import os
from collections.abc import Iterable
from pathlib import Path

Paths = str | Path | Iterable[str | Path]


def path_list(paths: Paths) -> list[str]:
    """Each path as it was typed. A string is one path, not its letters."""
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
