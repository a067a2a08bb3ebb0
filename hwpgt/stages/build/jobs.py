"""The two jobs that a build gives its workers: scanning a document, and labelling it.

They import the readers, the renderer and MuPDF when they run, so that only a worker pays for those.
"""

from typing import NamedTuple

from hwpgt.dataset.splits import fingerprint
from hwpgt.hwp.document import Document, NativeTable, TextRun, all_items
from hwpgt.hwp.sources import Source
from hwpgt.stages.build.settings import LabelJob, unchanged_bytes


class ScanJob(NamedTuple):
    source: Source
    sha256: str


class Scan(NamedTuple):
    """What a first reading of a document gives: enough to choose its split."""

    n_tables: int
    fingerprint: list[int]


def scan(job: ScanJob) -> Scan:
    items = list(all_items(_read(job)))
    text = "".join(item.text for item in items if isinstance(item, TextRun))
    return Scan(sum(isinstance(item, NativeTable) for item in items), fingerprint(text))


def label(job: LabelJob) -> None:
    """Write the rows of each of the job's variants to that variant's staging folder."""
    from hwpgt.stages.build.rows import stage_variants

    stage_variants(job, _read(job))


def _read(job: ScanJob | LabelJob) -> Document:
    from hwpgt.hwp.read import read_document

    return read_document(unchanged_bytes(job.source, job.sha256))
