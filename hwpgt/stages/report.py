"""The HTML report of a run, or of a dataset."""

import os
from pathlib import Path

from hwpgt.dataset.runs.folder import REPORT, REPORT_FILES, Run
from hwpgt.dataset.runs.scratch_view import writable_view
from hwpgt.dataset.shards import write_text
from hwpgt.dataset.store import Dataset
from hwpgt.execution.pool import Runner, stage_runner
from hwpgt.report.files import ReportFiles
from hwpgt.report.run import run_report
from hwpgt.stages.score import current_summary

DETAILS = 300


def write_report(
    dataset: str | Path,
    run: str | None = None,
    details: int | None = None,
    output: str | Path | None = None,
    *,
    workers: int | None = None,
    runner: Runner | None = None,
) -> Path:
    """Write the report and return its path. Without `run` it describes the dataset.

    A run's report lists every table, and holds `details` of them in full (300 by default). It
    loads the others from the run's `report_files/`. Without `output` it goes into the run or the
    dataset or, if that is read-only, into the current folder.
    """
    stored = Dataset.open(dataset)
    if run is None:
        # Imported here, so that a run's report does not wait for MuPDF.
        from hwpgt.report.dataset import dataset_report

        path = Path(output or default_place(stored, REPORT))
        write_text(path, dataset_report(stored))
        return path
    path = Path(output or default_place(stored, REPORT, run))
    most = DETAILS if details is None else details
    folder = _folder(stored, run, output) if most else None
    with writable_view(stored) as data, stage_runner(runner, workers) as pool:
        target = Run.open(data, run)
        with target.locked():
            current_summary(data, target, runner=pool)
            write_text(path, run_report(data, target, most, path, folder, pool))
    return path


def _folder(dataset: Dataset, run: str, output: str | Path | None) -> Path | None:
    """Nothing but the page is ever put beside `output`, which may be a place that others read."""
    folder = default_place(dataset, REPORT_FILES, run)
    is_in_run = folder.parent == Run.named(dataset, run).root
    return folder if is_in_run or output is None else None


def report_files(report: Path) -> list[Path]:
    """The page in a run's folder, and each file that it may load."""
    return [report, *ReportFiles(report.with_name(REPORT_FILES)).loadable()]


def default_place(dataset: Dataset, name: str, run: str | None = None) -> Path:
    """A path in the run or the dataset or, if that is read-only, in the current folder."""
    home = Run.open(dataset, run).root if run else dataset.root
    if os.access(home, os.W_OK):
        return home / name
    return Path("-".join(filter(None, [dataset.root.resolve().name, run, name])))
