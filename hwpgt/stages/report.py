"""The HTML report of a run, or of a dataset."""

import os
from pathlib import Path

from hwpgt.dataset.runs.folder import REPORT, Run
from hwpgt.dataset.runs.scratch_view import writable_view
from hwpgt.dataset.shards import write_text
from hwpgt.dataset.store import Dataset
from hwpgt.report.dataset import dataset_report
from hwpgt.report.run import run_report
from hwpgt.stages.score import current_summary

DETAILS = 300


def write_report(
    dataset: str | Path,
    run: str | None = None,
    details: int | None = None,
    output: str | Path | None = None,
) -> Path:
    """Write the report and return its path. Without `run` it describes the dataset.

    A run's report lists every table, and shows `details` of them in full (300 by default).
    Without `output` it goes into the run or the dataset or, if that is read-only, into the
    current folder.
    """
    stored = Dataset.open(dataset)
    name = stored.root.resolve().name
    if run is None:
        return _write(dataset_report(stored), output, stored.root, name)
    with writable_view(stored) as data:
        target = Run.open(data, run)
        with target.locked():
            current_summary(data, target)
            page = run_report(data, target, DETAILS if details is None else details)
            return _write(page, output, Run.named(stored, run).root, f"{name}-{target.name}")


def _write(page: str, output: str | Path | None, home: Path, name: str) -> Path:
    if output is None:
        output = home / REPORT if os.access(home, os.W_OK) else f"{name}-{REPORT}"
    write_text(Path(output), page)
    return Path(output)
