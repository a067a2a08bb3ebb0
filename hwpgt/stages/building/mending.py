"""Finding the documents of a damaged dataset again, where they were when it was built."""

import hashlib
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from hwpgt.dataset.ledger import Ledger
from hwpgt.dataset.records import DocumentRecord
from hwpgt.errors import HwpgtError
from hwpgt.hwp.sources import Source, find_sources


def sources_to_mend(ledger: Ledger) -> dict[tuple[str, ...], list[Source]]:
    """By the origins to build, the unchanged documents whose rows or records were lost."""
    origins: dict[str, set[str]] = defaultdict(set)
    for sha256, origin, _ in ledger.lost_editions():
        origins[sha256].add(origin)
    for record in ledger:
        if record.status == "ok" and record.sha256 and record.n_tables is None:
            origins[record.sha256].update(edition.origin for edition in record.editions)

    @cache
    def sources_in(file: str, archive_of_prints: str | None) -> dict[str, Source]:
        return {source.path: source for source in find_sources([file], archive_of_prints)}

    def source_of(record: DocumentRecord) -> Source | None:
        print_file = _file_of(record.print_path) if record.print_path else None
        is_loose = print_file == record.print_path
        with suppress(HwpgtError, KeyError):
            file = _file_of(record.path) or record.path
            source = sources_in(file, None if is_loose else print_file)[record.path]
            if hashlib.sha256(source.read()).hexdigest() != record.sha256:
                return None
            if print_file and is_loose:
                return replace(source, print=Source(print_file, print_file))
            return source
        return None

    found = defaultdict(list)
    for sha256, lost in origins.items():
        if source := next(filter(None, map(source_of, ledger.copies(sha256))), None):
            found[tuple(sorted(lost))].append(source)
    # In a build's own order, which decides which of two twins their print counts for.
    return {origins: sorted(each, key=lambda s: s.path) for origins, each in found.items()}


def _file_of(path: str) -> str | None:
    """The file itself, or the archive that holds it."""
    places = map(str, (path, *Path(path).parents)) if Path(path).is_absolute() else ()
    return next(filter(os.path.isfile, places), None)
