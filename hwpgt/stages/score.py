"""Pair a run's answers with the dataset's present truth, and sum the scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.folder import REPORT, RUN_PAGES, SUMMARY, VERDICT, Run
from hwpgt.dataset.runs.info import RunInfo
from hwpgt.dataset.runs.inputs import true_pages, truths
from hwpgt.dataset.runs.pairs import PAIRS
from hwpgt.dataset.runs.summary import Detection, SliceTally, Summary
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, open_shard, write_shard
from hwpgt.dataset.store import Dataset, stable_id_of
from hwpgt.metrics.scores import TedsMode, signature
from hwpgt.metrics.totals import Tally, Totals
from hwpgt.stages.extracting.scoring import are_current, score_extractions
from hwpgt.stages.progress import progress
from hwpgt.stages.score_pairing import ERROR_CHARACTERS, ERRORS_LISTED, PageExtras, Pairing, to_pair


def score(dataset: str | Path, run: str, teds: TedsMode = "default") -> Summary:
    """Write the run's `pairs/` and `summary.json`. A table without a prediction is a miss."""
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    with target.locked():
        return score_run(data, target, teds)


def current_summary(dataset: str | Path, run: str) -> Summary:
    """The run's summary, scored again first if the truth or the metrics have changed."""
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    if not target.is_scored():
        return score(dataset, run)
    summary = target.summary()
    if summary.has_current_metrics and summary.truth_digest == _truth_digest(data, summary.info):
        if are_current(data, target, summary.extractions):
            return summary
        with target.locked():
            return rescore_extractions(data, target)
    return score(dataset, run, summary.teds_mode)


def rescore_extractions(dataset: Dataset, run: Run) -> Summary:
    """Bring only that part of a scored run's summary up to date. The caller holds the lock."""
    earlier = run.summary()
    summary = replace(earlier, extractions=score_extractions(dataset, run, earlier.extractions))
    if summary != earlier:
        run.remove(REPORT)
        run.write(summary)
    return summary


def score_run(dataset: Dataset, run: Run, teds: TedsMode) -> Summary:
    """`score`, for a caller that holds the run's lock."""
    info, settings = run.info(), signature(teds)
    earlier = run.summary() if run.is_scored() else None
    truth_digest = _truth_digest(dataset, info)
    pairing = Pairing(dataset, info, Answers(run.answers_folder))
    sliced, headline, layout_tables = SliceTally(), Tally(), 0
    statuses: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    with open_shard(run.pairs_file, PAIRS, ROWS_PER_LARGE_GROUP) as shard:
        for truth, prediction in progress(pairing.predictions(), "score"):
            pair = to_pair(truth, prediction, teds)
            shard.add(pair.to_row())
            sliced.add(pair)
            layout_tables += pair.is_layout
            if not pair.is_layout:
                headline.add(pair.scores)
                statuses[pair.status] += 1
                errors.update([pair.error[:ERROR_CHARACTERS]] if pair.error else [])
        # The old summary must not outlive the old pairs.
        run.remove(SUMMARY)
    totals, detection = headline.totals(), None
    if info.track == "pages":
        extras = list(pairing.page_extras())
        write_shard(run.pages_file, RUN_PAGES, [asdict(page) for page in extras])
        totals = _with_page_extras(totals, extras)
        detection = Detection(totals.tables, statuses["predicted"], totals.extra_tables)
    summary = Summary(
        run=run.name,
        info=info,
        teds_mode=teds,
        signature=settings,
        totals=totals,
        layout_tables=layout_tables,
        statuses=dict(statuses),
        errors=dict(errors.most_common(ERRORS_LISTED)),
        detection=detection,
        slices=sliced.totals(),
        truth_digest=truth_digest,
        extractions=score_extractions(dataset, run, {}),
    )
    if summary != earlier:
        run.remove(REPORT)
    # The gate does not look at extractions.
    if earlier is None or replace(summary, extractions=earlier.extractions) != earlier:
        run.remove(VERDICT)
    run.write(summary)
    return summary


def _with_page_extras(totals: Totals, pages: Sequence[PageExtras]) -> Totals:
    return replace(
        totals,
        extra_tables=sum(page.extra_tables for page in pages),
        spurious_numbers=totals.spurious_numbers + sum(page.spurious_numbers for page in pages),
    )


def _truth_digest(dataset: Dataset, info: RunInfo) -> str:
    tables = (f"{truth.labels}{truth.digest}" for truth in truths(dataset, info.selection))
    pages = true_pages(dataset, info.selection) if info.track == "pages" else ()
    return stable_id_of(chain(tables, pages))
