"""The outcome of searching a build's sources, so that a flow can check it and then use it."""

from dataclasses import dataclass
from pathlib import Path

from hwpgt.hwp.sources import Source, find_sources
from hwpgt.paths import Paths, path_list


@dataclass(frozen=True, slots=True)
class Found:
    roots: list[str]
    documents: list[Source]


def find(sources: Paths, pdf_dir: str | Path | None = None) -> Found:
    roots = path_list(sources)
    return Found(roots, find_sources(roots, pdf_dir))
