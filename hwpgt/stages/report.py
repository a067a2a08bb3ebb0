"""The HTML report of a run, or of a dataset."""

from pathlib import Path

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.store import Dataset
from hwpgt.report.dataset_report import write_dataset_report
from hwpgt.report.run_report import write_run_report
from hwpgt.stages.score import current_summary

DETAILS = 300


def write_report(dataset: str | Path, run: str | None = None, details: int | None = None) -> Path:
    """Write the report and return its path. Without `run` it describes the dataset.

    A run's report lists every table, and shows `details` of them in full (300 by default).
    """
    data = Dataset.open(dataset)
    if run is None:
        return write_dataset_report(data)
    current_summary(dataset, run)
    target = Run.open(data, run)
    with target.locked():
        return write_run_report(data, target, DETAILS if details is None else details)
