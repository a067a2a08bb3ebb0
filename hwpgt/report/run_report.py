"""A run's report.html."""

from pathlib import Path

from hwpgt.dataset.runs.folder import REPORT, Run
from hwpgt.dataset.shards import write_text
from hwpgt.dataset.store import Dataset
from hwpgt.report.page import render_page
from hwpgt.report.run_links import list_links
from hwpgt.report.run_tables import list_tables
from hwpgt.report.run_trend import find_trend


def write_run_report(dataset: Dataset, run: Run, most_details: int) -> Path:
    verdict = run.verdict()
    page = render_page(
        "run.html",
        dataset=dataset.root.resolve().name,
        summary=run.summary(),
        verdict=verdict,
        trend=find_trend(dataset, run),
        listing=list_tables(dataset, run, verdict, most_details),
        links=list_links(dataset, run, most_details),
    )
    write_text(run.root / REPORT, page)
    return run.root / REPORT
