"""Accept or reject a run against a baseline."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from hwpgt.dataset.runs import baselines
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.inputs import truths
from hwpgt.dataset.runs.pairs import Scored
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError
from hwpgt.metrics.gate import Compared, differences, failed_rules
from hwpgt.metrics.suite import NO_TABLE, score_table
from hwpgt.metrics.verdict import Verdict
from hwpgt.stages.gate_evidence import worse_tables


def gate(
    dataset: str | Path, run: str, baseline: str | None = None, promote: bool = False
) -> Verdict:
    """Compare on the baseline's tables; raises HwpgtError if that cannot be done fairly.

    Without `baseline` the stored one is used. With `promote`, an accepted run replaces the
    baseline, or becomes the first.
    """
    data = Dataset.open(dataset)
    candidate = Run.open(data, run)
    base = _baseline(data, candidate, baseline, promote)
    with candidate.locked(), nullcontext() if base == candidate else base.locked():
        verdict = _compare(data, candidate, base) if base.exists() else _first(candidate, base)
        if promote and verdict.accepted:
            _check_fit_for_baseline(candidate.summary(), verdict)
            kept = baselines.promote(candidate, base)
            verdict = replace(verdict, promoted=True, replaced_run_kept_as=kept)
        candidate.write(verdict)
    return verdict


def _baseline(dataset: Dataset, candidate: Run, name: str | None, promote: bool) -> Run:
    track = candidate.info().track
    stored = baselines.stored_baseline(dataset, track)
    first = Run.named(dataset, baselines.FIRST_BASELINE_NAMES[track])
    # Any other absent name may be a slip of the hand, and must not pass unchecked.
    if not stored and name in (None, first.name) and (promote or first.exists()):
        return first
    if name is not None:
        return Run.open(dataset, name)
    if not stored:
        raise HwpgtError(
            f"{dataset.root} has no stored baseline for {track}. Name a run with --baseline, or "
            "store this one as the first with --promote."
        )
    return stored


def _first(candidate: Run, base: Run) -> Verdict:
    return Verdict(
        run=candidate.name,
        baseline=base.name,
        failed_rules={},
        differences={},
        signature=candidate.summary().signature,
    )


def _compare(dataset: Dataset, candidate: Run, base: Run) -> Verdict:
    _check_comparable(candidate.summary(), base.summary())
    # A table that joined the dataset after a run is none of that run's.
    before, after = (
        {s.table_id: s for s in run.scored() if s.status != "unpredicted"}
        for run in (base, candidate)
    )
    before = {table_id: scored for table_id, scored in before.items() if not scored.is_layout}
    digests, tables = {}, {}
    for truth in truths(dataset):
        if old := before.get(table_id := truth.labels.table_id):
            new = after.get(table_id)
            digests[table_id] = truth.digest
            scores = new.scores if new else score_table(truth.table, NO_TABLE)
            tables[table_id] = Compared(old.source, old.scores, scores)
    _check_truth(base, before, digests)
    _check_truth(candidate, after, digests)
    if not tables.keys() & after.keys():
        raise HwpgtError(f"Runs {candidate.name} and {base.name} have no table in common.")
    compared = list(tables.values())
    if not any(table.baseline.numeric_cells for table in compared):
        raise HwpgtError(f"The tables of {base.name} have no numeric cell to judge a run by.")
    if base.info().track == "pages":
        compared = _with_page_extras(compared, [before[i] for i in tables], base, candidate)
    return Verdict(
        run=candidate.name,
        baseline=base.name,
        failed_rules=failed_rules(compared),
        tables=len(tables),
        excluded_tables=len(before) - len(tables),
        lacking_tables=len(tables.keys() - after.keys()),
        uncleared_shifts=sum(len(table.uncleared_rows()) for table in compared),
        differences=differences(compared),
        worse_tables=worse_tables(tables, base, candidate),
        signature=base.summary().signature,
    )


def _check_comparable(candidate: Summary, base: Summary) -> None:
    if candidate.info.track != base.info.track:
        raise HwpgtError(
            f"Run {candidate.run} is on the {candidate.info.track} track and {base.run} on the "
            f"{base.info.track} track. Tracks are never mixed."
        )
    if candidate.signature != base.signature:
        raise HwpgtError(
            f"The metric settings differ: {candidate.run} has {candidate.signature} and "
            f"{base.run} has {base.signature}. Run `hwpgt score` on both with the same options."
        )
    _check_finished(base)


def _check_finished(summary: Summary) -> None:
    if not summary.info.finished:
        raise HwpgtError(
            f"Run {summary.run} was interrupted, so it cannot be a baseline. "
            "Repeat its `hwpgt predict` to finish it."
        )


def _check_fit_for_baseline(summary: Summary, verdict: Verdict) -> None:
    _check_finished(summary)
    if verdict.lacking_tables:
        raise HwpgtError(
            f"Run {summary.run} lacks {verdict.lacking_tables:,} of the baseline's tables, which "
            "no later run would be judged on. Predict without the filter, then promote."
        )
    if not summary.totals.numeric_cells:
        raise HwpgtError(f"Run {summary.run} has no numeric cell, so it cannot be a baseline.")
    if not summary.statuses.get("predicted"):
        raise HwpgtError(
            f"Run {summary.run} gave no table at all, so as a baseline it would let any run pass."
        )


def _check_truth(run: Run, scored: Mapping[str, Scored], digests: Mapping[str, str]) -> None:
    changed = [
        table
        for table_id, table in scored.items()
        if table_id in digests
        and (table.truth_digest != digests[table_id] or table.status == "stale")
    ]
    if changed:
        remedy = "predict again"
        if run.info().promoted_from:
            remedy = f"predict again with its parser, delete {run.root} and promote the new run"
        raise HwpgtError(
            f"The truth of {len(changed):,} of the tables changed after run {run.name} was "
            f"scored, among them table {changed[0].table_index} of {changed[0].source}. "
            f"If only labels changed, `hwpgt score` that run again; if images did, {remedy}."
        )


def _with_page_extras(
    compared: Sequence[Compared], labels: Sequence[Scored], base: Run, candidate: Run
) -> list[Compared]:
    """Charge the numbers of a page's extra tables to its first table, or to the first of all."""
    first_on_page = {table.page_id: index for index, table in reversed(list(enumerate(labels)))}
    before, after = (
        {page["page_id"]: page["spurious_numbers"] for page in read_shard(run.pages_file)}
        for run in (base, candidate)
    )
    charged = list(compared)
    for page_id in before:
        index = first_on_page.get(page_id, 0)
        table = charged[index]
        old, new = (
            replace(scores, spurious_numbers=scores.spurious_numbers + pages.get(page_id, 0))
            for scores, pages in ((table.baseline, before), (table.candidate, after))
        )
        charged[index] = Compared(table.document, old, new)
    return charged
