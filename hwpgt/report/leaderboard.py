"""A leaderboard, and how it reads in a terminal, as JSON and as HTML."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from hwpgt.dataset.runs.folder import REPORT, Run
from hwpgt.dataset.runs.info import Selection, Track
from hwpgt.dataset.store import Dataset
from hwpgt.metrics.bootstrap import MIN_DOCUMENTS_TO_RESAMPLE
from hwpgt.metrics.ranking import Gap, Ranking
from hwpgt.metrics.rules import rule_label
from hwpgt.provenance import ReviewCounts
from hwpgt.report.page import link, render_page
from hwpgt.report.terminal import SLICE_VALUES_SHOWN, columns, figure, printable

COLUMNS = {
    "numeric_cell_match": "Numbers",
    "row_shifts": "Shifts",
    "spurious_numbers": "Spurious",
    "missed_tables": "Missed",
    "extra_tables": "Extra",
    "cell_match": "Cells",
    "teds": "TEDS",
}
"""The metrics that stand beside the ranked one, with headings that fit a terminal."""


@dataclass(frozen=True, slots=True)
class Slice:
    tables: int
    ranking: Ranking | None
    """It is None if these tables have nothing for the metric to measure."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Leaderboard:
    metric: str
    track: Track
    selection: Selection
    signature: str
    parsers: Mapping[str, str]
    """The signature of each run's parser."""
    tables: int
    documents: int
    trained_tables: int
    """These are left out for every run, since one of them learnt from their documents."""
    unshared_tables: int
    """These are left out for every run, since not all were asked for their present images."""
    reviewed: ReviewCounts
    rankings: Mapping[str, Ranking]
    """There is one for each metric."""
    slices: Mapping[str, Mapping[str, Slice]]
    left_out_runs: Mapping[str, str] = field(default_factory=dict)
    """Where no run was named, it says why each of these was not ranked."""
    report: str | None = None
    """The path of the HTML page."""

    @property
    def ranking(self) -> Ranking:
        return self.rankings[self.metric]

    @property
    def runs(self) -> list[str]:
        """The best comes first."""
        return [standing.run for standing in self.ranking.standings]

    def to_dict(self) -> dict[str, Any]:
        def run_dict(run: str) -> dict[str, Any]:
            own = {metric: ranking.of(run) for metric, ranking in self.rankings.items()}
            return {
                "run": run,
                "rank": own[self.metric].rank,
                "parser": self.parsers[run],
                **{metric: each.value for metric, each in own.items()},
                "intervals": {metric: (each.low, each.high) for metric, each in own.items()},
                "document_means": {
                    m: each.by_document for m, each in own.items() if each.by_document is not None
                },
            }

        plain = {k: v for k, v in asdict(self).items() if k not in ("parsers", "rankings")}
        gaps = [asdict(gap) for gap in self.ranking.gaps]
        return {"runs": [*map(run_dict, self.runs)], "gaps": gaps, **plain}


def leaderboard_page(board: Leaderboard, dataset: Dataset, path: Path) -> str:
    """The HTML for the file at `path`, from which it links to those runs that have a report."""
    return render_page(
        "leaderboard.html",
        dataset=dataset.root.resolve().name,
        board=board,
        columns=_other_metrics(board),
        notes=[*_notes(board)],
        reports={run: link(Run.named(dataset, run).root / REPORT, path) for run in board.runs},
    )


def leaderboard_text(board: Leaderboard) -> str:
    parts = [_ranks_text(board), "\n".join(_gap_lines(board)), _slices_text(board)]
    about = [*_notes(board), f"Metrics: {board.signature}", f"Report: {board.report}"]
    return "\n\n".join(filter(None, [*parts, "\n".join(map(printable, about))]))


def _other_metrics(board: Leaderboard) -> list[str]:
    return [metric for metric in COLUMNS if metric in board.rankings and metric != board.metric]


def _ranks_text(board: Leaderboard) -> str:
    metric, others = board.metric, _other_metrics(board)
    rows = [
        [
            "Run",
            rule_label(metric),
            "95% interval",
            "By document",
            *map(COLUMNS.__getitem__, others),
        ]
    ]
    for each in board.ranking.standings:
        value, low, high, mean = (
            figure(metric, n) for n in (each.value, each.low, each.high, each.by_document)
        )
        figures = (figure(name, board.rankings[name].of(each.run).value) for name in others)
        rows.append([f"{each.rank}. {each.run}", value, f"{low} to {high}", mean, *figures])
    return columns(rows, len(rows[0]) - 1)


def _gap_lines(board: Leaderboard) -> Iterator[str]:
    """Each run's gap to the next, and then any other gap that is within noise."""
    form = "+.4f" if board.metric.startswith(("teds", "grits")) else "+.2%"

    def line(gap: Gap) -> str:
        size = f"{gap.difference:{form}} ({gap.low:{form}} to {gap.high:{form}})"
        verdict = "within noise" if gap.within_noise else "beyond noise"
        return f"{gap.ahead} against {gap.behind}: {size}, {verdict}."

    to_next = [board.ranking.gap(*runs) for runs in pairwise(board.runs)]
    others = [gap for gap in board.ranking.gaps if gap.within_noise and gap not in to_next]
    return map(line, (*to_next, *others))


def _slices_text(board: Leaderboard) -> str:
    rows = []
    for axis, values in board.slices.items():
        largest = sorted(values, key=lambda value: -values[value].tables)[:SLICE_VALUES_SHOWN]
        for value, each in values.items() if len(values) > 1 else ():
            if (ranking := each.ranking) and value in largest:
                figures = (
                    figure(board.metric, ranking.of(run).value)
                    + ("*" if run in ranking.leaders else " ")
                    for run in board.runs
                )
                rows.append([axis, f"{each.tables:,}", *figures, printable(value)])
    header = ["Slice", "Tables", *(f"{run} " for run in board.runs), ""]
    key = "* The slice's best, or within noise of it."
    return f"{columns([header, *rows], 1 + len(board.runs))}\n{key}" if rows else ""


def _notes(board: Leaderboard) -> Iterator[str]:
    only = f", only {board.selection}" if board.selection.filters() else ""
    yield (
        f"On the {board.track} track{only}. Tables: {board.tables:,}; documents: "
        f"{board.documents:,}. A table with no answer scores 0, and has no shifts."
    )
    if board.ranking.documents < MIN_DOCUMENTS_TO_RESAMPLE:
        yield (
            "There are too few documents to resample, so the intervals resample tables, and say "
            "little about other documents."
        )
    if board.trained_tables:
        yield f"Tables left out for all, as a parser was trained on them: {board.trained_tables:,}."
    if board.unshared_tables:
        yield f"Tables left out for all, as not every run had them: {board.unshared_tables:,}."
    yield from board.reviewed.notes()
    yield from (f"Run {run} is left out: {why}." for run, why in board.left_out_runs.items())
