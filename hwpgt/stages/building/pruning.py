"""What `--prune` removes: the documents and prints that were under the sources and have gone."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hwpgt.dataset.ledger import Ledger
from hwpgt.stages.building.found import Found


def has_gone(path: str) -> bool:
    """A path that leads into an archive is there for as long as the archive is."""
    return not os.path.lexists(path) and not any(map(os.path.isfile, Path(path).parents))


class Pruner:
    def __init__(self, ledger: Ledger, found: Found) -> None:
        self._ledger = ledger
        self._roots = [os.path.abspath(root) for root in found.roots]  # noqa: PTH100 - links stay as typed
        self._present = {source.path for source in found.documents}
        self._prints = {source.print.path for source in found.documents if source.print}
        # What is in a missing or unreadable folder may only be out of reach.
        self._unreachable = [source.path for source in found.documents if source.fault]

    def remove_documents(self) -> int:
        # While this build waited its turn, another may have added a file that it had not seen.
        gone = [
            record.path
            for record in self._ledger
            if self._has_left(record.path)
            and not (record.status == "ok" and os.path.lexists(record.path))
        ]
        for path in gone:
            self._ledger.remove(path)
        return len(gone)

    def forget_prints(self) -> None:
        """Their documents' printed editions are then out of date, and become `no_print`."""
        for record in list(self._ledger):
            path = record.print_path
            if path and path not in self._prints and self._has_left(path) and has_gone(path):
                self._ledger.put(replace(record, print_path=None, print_sha256=None))

    def _has_left(self, path: str) -> bool:
        def is_under(folders: Sequence[str]) -> bool:
            return any(Path(path).is_relative_to(folder) for folder in folders)

        return (
            path not in self._present and is_under(self._roots) and not is_under(self._unreachable)
        )
