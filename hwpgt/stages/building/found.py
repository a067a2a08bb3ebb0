"""The outcome of searching a build's sources, so that a flow can check it and then use it."""

import os
from dataclasses import dataclass
from pathlib import Path

from hwpgt.hwp.sources import Source, find_sources
from hwpgt.paths import Paths, path_list

_FILES_SAMPLED = 50


@dataclass(frozen=True, slots=True)
class Found:
    roots: list[str]
    documents: list[Source]

    def sample_files(self) -> list[str]:
        """A few readable documents and prints from all over the sources, to look for elsewhere."""
        prints = [document.print for document in self.documents if document.print]
        files = []
        for sources in (self.documents, prints):
            files += [each.file for each in sources[:: len(sources) // _FILES_SAMPLED + 1]]
        return [file for file in dict.fromkeys(files) if os.access(file, os.R_OK)]


def find(sources: Paths, pdf_dir: str | Path | None = None) -> Found:
    roots = path_list(sources)
    return Found(roots, find_sources(roots, pdf_dir))
