"""Working on a dataset that this user may only read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError


def are_runs_writable(dataset: Dataset) -> bool:
    runs = dataset.root / "runs"
    return all(os.access(path, os.W_OK) for path in (runs, *runs.glob("*")) if path.exists())


@contextmanager
def writable_view(dataset: Dataset) -> Iterator[Dataset]:
    """The dataset itself, or else links to its files, among which runs can be scored again.

    Files are only ever replaced or removed, never written in place, so no change follows a link.
    """
    if are_runs_writable(dataset):
        yield dataset
        return
    root = dataset.root.resolve()
    with TemporaryDirectory() as scratch:
        view = Path(scratch, root.name)
        view.mkdir()
        for path in root.iterdir():
            if path.name != "runs":
                (view / path.name).symlink_to(path)
        for folder, _, names in os.walk(root / "runs"):
            mirror = view / Path(folder).relative_to(root)
            mirror.mkdir()
            for name in names:
                if not name.startswith("."):
                    (mirror / name).symlink_to(Path(folder, name))
        try:
            yield Dataset(view)
        except HwpgtError as error:
            raise HwpgtError(str(error).replace(str(view), str(dataset.root))) from error
