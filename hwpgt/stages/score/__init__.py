"""Pair a run's answers with the dataset's present truth, and sum the scores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.digests import Digests
from hwpgt.dataset.runs.folder import (
    EARLIER,
    REPORT,
    REPORT_FILES,
    RUN_PAGES,
    SUMMARY,
    VERDICT,
    Run,
)
from hwpgt.dataset.runs.following import follow
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.pairs import PAIRS, SCORED_COLUMNS, scored_from_row
from hwpgt.dataset.runs.reviewed import count_reviews
from hwpgt.dataset.runs.scope import Scope
from hwpgt.dataset.runs.summary import (
    ERROR_CHARACTERS,
    ERRORS_LISTED,
    Detection,
    SliceTally,
    Summary,
)
from hwpgt.dataset.runs.truth import true_wholes, truth_keys
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, open_shard, shard_paths
from hwpgt.dataset.store import Dataset, stable_id_of
from hwpgt.execution.pool import Runner, StagePool
from hwpgt.metrics.scores import TedsMode, Totals, signature
from hwpgt.report.files import ReportFiles, pictured_folders
from hwpgt.stages.score.cases import Case, cases
from hwpgt.stages.score.entities import score_extractions
from hwpgt.stages.score.reuse import EarlierPairs, score_in_jobs, windows
from hwpgt.table import GridView


def score(
    dataset: str | Path,
    run: str,
    teds: TedsMode = "default",
    grid: GridView = "canonical",
    *,
    workers: int | None = None,
) -> Summary:
    """Write the run's `pairs/` and `summary.json`. A table without a prediction is a miss.

    With `grid="native"` the truth is the grid as its author typed it.
    """
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    with target.locked(), StagePool(workers) as pool:
        return score_run(data, target, teds, grid=grid, runner=pool, reuse=False)


def current_summary(
    dataset: Dataset, run: Run, scope: Scope | None = None, runner: Runner | None = None
) -> Summary:
    """The run's summary, scored again first if the truth or the metrics have changed.

    The caller holds the run's lock, and gives the `scope` if it has just followed the run.
    """
    if scope is None and run.info().promoted_from:
        scope = follow(dataset, run).scope
    summary = run.readable_summary()
    if summary is None:
        return score_run(dataset, run, "default", scope, runner=runner)
    if not _is_current(dataset, run, summary):
        return score_run(dataset, run, summary.teds_mode, scope, summary.grid, runner=runner)
    return rescore_extractions(dataset, run, runner)


def _is_current(dataset: Dataset, run: Run, summary: Summary) -> bool:
    if not summary.has_current_metrics:
        return False
    scope = run.scope(dataset)
    if summary.reviewed != count_reviews(dataset, scope, summary.info):
        return False
    truth = _truth_digest(scope, summary.info.track, summary.teds_mode, summary.grid)
    return (summary.truth_digest, summary.files_digest) == (truth, _files_digest(run))


def _files_digest(run: Run) -> str:
    """It ties a summary to its answers and pairs, which a restored backup could mix."""
    paths = (*shard_paths(run.answers_folder), run.pairs_file, run.pages_file)
    return stable_id_of(file_sha256(path) for path in paths if path.exists())


def rescore_extractions(dataset: Dataset, run: Run, runner: Runner | None = None) -> Summary:
    """Bring only that part of a scored run's summary up to date. The caller holds the lock."""
    earlier = run.summary()
    summary = replace(
        earlier, extractions=score_extractions(dataset, run, earlier.extractions, runner)
    )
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
    *,
    runner: Runner | None = None,
    reuse: bool = True,
) -> Summary:
    """`score`, for a caller that holds the run's lock. With `reuse`, unchanged pairs are copied."""
    settings, scope = signature(teds, grid), scope or follow(dataset, run).scope
    info, earlier = run.info(), run.readable_summary()
    # It may have been read from the summary, which is about to go.
    run.write(info)
    Digests(dataset.root).prepare("tables", [f"{grid}_digest"], runner)
    truth_digest = _truth_digest(scope, info.track, teds, grid)
    sliced, kinds, pages = SliceTally(), scope.count_unparsed(), [RUN_PAGES.empty_table()]
    statuses: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    with open_shard(run.pairs_file, PAIRS, ROWS_PER_LARGE_GROUP) as shard:
        for pairs, extras in _scored(run, scope, teds, grid, runner, reuse):
            shard.add_table(pairs)
            pages.append(extras)
            for pair in map(scored_from_row, pairs.select(SCORED_COLUMNS).to_pylist()):
                sliced.add(pair)
                kinds[pair.kind] += 1
                if not pair.is_unscored:
                    statuses[pair.status] += 1
                    errors.update([pair.error[:ERROR_CHARACTERS]] if pair.error else [])
        # The old summary must not outlive the old pairs.
        run.remove(SUMMARY)
    totals, detection = sliced.headline(), None
    if info.track != "crops":
        with open_shard(run.pages_file, RUN_PAGES, ROWS_PER_LARGE_GROUP) as shard:
            shard.add_table(extras := pa.concat_tables(pages))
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
        extractions=score_extractions(dataset, run, {}, runner, reuse=reuse),
        trained_tables=replace(scope, left_out=run.trained_documents(dataset)).count_left_out(),
        reviewed=count_reviews(dataset, scope, info),
    )
    if summary != earlier:
        run.remove(REPORT)
        ReportFiles(run.root / REPORT_FILES).forget_departed(_image_digests(scope, info.track))
    # The gate does not look at extractions.
    if earlier is None or replace(summary, extractions=earlier.extractions) != earlier:
        run.remove(VERDICT)
    run.write(summary)
    run.remove(EARLIER)
    return summary


def _scored(
    run: Run, scope: Scope, teds: TedsMode, grid: GridView, runner: Runner | None, reuse: bool
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Yield the rows of `pairs/` and `pages/`, some thousands at a time."""
    # Imported here, so that a run whose scores are current does not wait for the metrics to load.
    from hwpgt.stages.score.tables import score_cases

    def earlier(path: Path, schema: pa.Schema) -> EarlierPairs:
        return EarlierPairs(
            (path if path.exists() else run.earlier(path)) if reuse else None, schema
        )

    def has_extras(case: Case) -> bool:
        return bool(case.whole and case.answer_key and not case.is_stale)

    def is_due(case: Case) -> bool:
        lacks_pair = any(digest not in old_pairs for digest in case.pair_digests)
        return lacks_pair or (has_extras(case) and case.digest not in old_pages)

    old_pairs, old_pages = earlier(run.pairs_file, PAIRS), earlier(run.pages_file, RUN_PAGES)
    answers, work = Answers(run.answers_folder), partial(score_cases, teds, grid)
    every = cases(scope, run.info().track, answers.answer_keys().get, teds, grid)
    for window in windows(every):
        due = [case.with_answer(answers) for case in window if is_due(case)]
        fresh = score_in_jobs(runner, work, due, lambda case: len(case.tables))
        pair_digests = [digest for case in window for digest in case.pair_digests]
        page_digests = [case.digest for case in window if has_extras(case)]
        yield (
            old_pairs.merged(pair_digests, (pairs for pairs, _ in fresh)),
            old_pages.merged(page_digests, (pages for _, pages in fresh)),
        )


def _image_digests(scope: Scope, track: Track) -> Iterator[str]:
    for folder in pictured_folders(track):
        yield from (row["image_digest"] for row in Scope(scope.source).rows(folder, "image_digest"))


def _with_page_extras(totals: Totals, pages: pa.Table) -> Totals:
    n_tables, n_numbers = (sum(pages[c].to_pylist()) for c in ("extra_tables", "spurious_numbers"))
    return replace(
        totals, extra_tables=n_tables, spurious_numbers=totals.spurious_numbers + n_numbers
    )


def _truth_digest(scope: Scope, track: Track, teds: TedsMode, grid: GridView) -> str:
    keys = truth_keys(scope, teds, grid)
    tables = (f"{truth.labels}{truth.digest}{truth.html_digest or ''}" for truth in keys)
    counts = scope.count_left_out(), *sorted(scope.count_unparsed().items())
    return stable_id_of(chain(tables, true_wholes(scope, track), counts))
