"""What a worker is asked to do. The heavy imports wait until it does it."""

import hashlib
from typing import NamedTuple

from hwpgt.dataset.documents import Edition
from hwpgt.dataset.splits import fingerprint
from hwpgt.errors import DocumentError
from hwpgt.hwp.document import Document, NativeTable, Run, all_items
from hwpgt.hwp.read import read_document
from hwpgt.hwp.sources import Source
from hwpgt.stages.build.settings import Settings


class SurveyJob(NamedTuple):
    source: Source
    sha256: str


class Survey(NamedTuple):
    n_tables: int
    fingerprint: list[int]


class LabelJob(NamedTuple):
    source: Source
    sha256: str
    print: Source | None
    print_sha256: str | None
    """None if there is no print, or it counts for the document's twin."""
    editions: tuple[Edition, ...]
    settings: Settings
    staging: str


def survey(job: SurveyJob) -> Survey:
    items = list(all_items(_read(job)))
    text = "".join(item.text for item in items if isinstance(item, Run))
    return Survey(sum(isinstance(item, NativeTable) for item in items), fingerprint(text))


def label(job: LabelJob) -> None:
    """Leaves each edition's rows in its staging folder."""
    from hwpgt.stages.build.rows import stage_editions

    stage_editions(job, _read(job))


def unchanged_bytes(source: Source, sha256: str) -> bytes:
    data = source.read()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise DocumentError("changed", f"{source.path} changed during the build; build again")
    return data


def _read(job: SurveyJob | LabelJob) -> Document:
    return read_document(unchanged_bytes(job.source, job.sha256))
