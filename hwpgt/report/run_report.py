"""A run's report.html."""

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.store import Dataset
from hwpgt.report.page import render_page
from hwpgt.report.run_links import list_links
from hwpgt.report.run_tables import list_tables
from hwpgt.report.run_trend import find_trend


def run_report(dataset: Dataset, run: Run, most_details: int) -> str:
    verdict, source = run.verdict(), run.scope(dataset).source
    return render_page(
        "run.html",
        dataset=dataset.root.resolve().name,
        summary=run.summary(),
        verdict=verdict,
        trend=find_trend(dataset, run),
        listing=list_tables(source, run, verdict, most_details),
        links=list_links(source, run, most_details),
    )
