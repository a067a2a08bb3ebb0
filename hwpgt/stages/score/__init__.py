"""Pair a run's answers with the dataset's present truth, and sum the scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.folder import REPORT, RUN_PAGES, SUMMARY, VERDICT, Run
from hwpgt.dataset.runs.following import follow
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import Scope, true_wholes, truths
from hwpgt.dataset.runs.pairs import PAIRS
from hwpgt.dataset.runs.summary import Detection, SliceTally, Summary
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, open_shard, shard_paths, write_shard
from hwpgt.dataset.store import Dataset, stable_id_of
from hwpgt.execution.progress import progress
from hwpgt.metrics.scores import Tally, TedsMode, Totals, signature
from hwpgt.stages.score.entities import score_extractions
from hwpgt.stages.score.tables import ERROR_CHARACTERS, ERRORS_LISTED, PageExtras, Pairing, to_pair
from hwpgt.table import GridView


def score(
    dataset: str | Path, run: str, teds: TedsMode = "default", grid: GridView = "canonical"
) -> Summary:
    """Write the run's `pairs/` and `summary.json`. A table without a prediction is a miss.

    With `grid="native"` the truth is the grid as its author typed it.
    """
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    with target.locked():
        return score_run(data, target, teds, grid=grid)


def current_summary(dataset: Dataset, run: Run, scope: Scope | None = None) -> Summary:
    """The run's summary, scored again first if the truth or the metrics have changed.

    The caller holds the run's lock, and gives the `scope` if it has just followed the run.
    """
    if scope is None and run.info().promoted_from:
        scope = follow(dataset, run).scope
    summary = run.readable_summary()
    if summary is None:
        return score_run(dataset, run, "default", scope)
    if not _is_current(dataset, run, summary):
        return score_run(dataset, run, summary.teds_mode, scope, summary.grid)
    return rescore_extractions(dataset, run)


def _is_current(dataset: Dataset, run: Run, summary: Summary) -> bool:
    if not summary.has_current_metrics:
        return False
    truth = _truth_digest(run.scope(dataset), summary.info.track, summary.grid)
    return (summary.truth_digest, summary.files_digest) == (truth, _files_digest(run))


def _files_digest(run: Run) -> str:
    """It ties a summary to its answers and pairs, which a restored backup could mix."""
    paths = (*shard_paths(run.answers_folder), run.pairs_file, run.pages_file)
    return stable_id_of(file_sha256(path) for path in paths if path.exists())


def rescore_extractions(dataset: Dataset, run: Run) -> Summary:
    """Bring only that part of a scored run's summary up to date. The caller holds the lock."""
    earlier = run.summary()
    summary = replace(earlier, extractions=score_extractions(dataset, run, earlier.extractions))
    if summary != earlier:
        run.remove(REPORT)
        run.write(summary)
    return summary


def score_run(
    dataset: Dataset,
    run: Run,
    teds: TedsMode,
    scope: Scope | None = None,
    grid: GridView = "canonical",
) -> Summary:
    """`score`, for a caller that holds the run's lock."""
    settings, scope = signature(teds, grid), scope or follow(dataset, run).scope
    info, earlier = run.info(), run.readable_summary()
    # It may have been read from the summary, which is about to go.
    run.write(info)
    truth_digest = _truth_digest(scope, info.track, grid)
    pairing = Pairing(scope, info.track, Answers(run.answers_folder).get, grid)
    sliced, headline = SliceTally(), Tally()
    kinds: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    with open_shard(run.pairs_file, PAIRS, ROWS_PER_LARGE_GROUP) as shard:
        for truth, prediction in progress(pairing.predictions(), "score"):
            pair = to_pair(truth, prediction, teds)
            shard.add(pair.to_row())
            sliced.add(pair)
            kinds[pair.kind] += 1
            if not pair.is_unscored:
                headline.add(pair.scores, pair.source)
                statuses[pair.status] += 1
                errors.update([pair.error[:ERROR_CHARACTERS]] if pair.error else [])
        # The old summary must not outlive the old pairs.
        run.remove(SUMMARY)
    totals, detection = headline.totals(), None
    if info.track != "crops":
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
        layout_tables=kinds["layout"],
        diagram_tables=kinds["diagram"],
        grid=grid,
        statuses=dict(statuses),
        errors=dict(errors.most_common(ERRORS_LISTED)),
        detection=detection,
        slices=sliced.totals(),
        truth_digest=truth_digest,
        files_digest=_files_digest(run),
        extractions=score_extractions(dataset, run, {}),
        trained_tables=replace(scope, left_out=run.trained_documents(dataset)).count_left_out(),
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


def _truth_digest(scope: Scope, track: Track, grid: GridView) -> str:
    tables = (f"{truth.labels}{truth.digest}" for truth in truths(scope, grid))
    pages = true_wholes(scope, track)
    return stable_id_of(chain(tables, pages, [scope.count_left_out()]))
