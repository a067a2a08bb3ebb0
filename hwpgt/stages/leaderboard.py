"""Rank several runs on the tables that all of them were asked for, predicting first if need be."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from hwpgt.dataset.runs.folder import Run, all_runs
from hwpgt.dataset.runs.info import EVERYTHING, Selection, Track, names
from hwpgt.dataset.runs.pairs import UNSEEN
from hwpgt.dataset.runs.reviewed import count_reviews
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, Scope, track_view
from hwpgt.dataset.runs.scratch_view import writable_view
from hwpgt.dataset.runs.summary import Summary, slice_values
from hwpgt.dataset.shards import read_shard, write_text
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.execution.progress import progress
from hwpgt.metrics.gate import ALWAYS_SHOWN, page_result
from hwpgt.metrics.ranking import RANKED_BY, Ranking, rank
from hwpgt.metrics.rules import MEASURES, Result, rule_label
from hwpgt.metrics.scores import signature
from hwpgt.parsers.documents import refuse_images
from hwpgt.parsers.load import DEFAULT_OPTIONS, ParserOptions, takes_only_pdfs
from hwpgt.report.leaderboard import Leaderboard, Slice, leaderboard_page
from hwpgt.stages.predict import predict
from hwpgt.stages.report import default_place
from hwpgt.stages.score import current_summary

LEADERBOARD = "leaderboard.html"
METRICS = tuple(dict.fromkeys((*ALWAYS_SHOWN, *RANKED_BY)))
MAX_NAME_CHARACTERS = 40
_NAMED_SPEC = re.compile(r"(\w[\w.+@-]*)=(.+)", re.DOTALL)


def leaderboard(
    dataset: str | Path,
    runs: Sequence[str] = (),
    *,
    parsers: Sequence[str] = (),
    options: ParserOptions = DEFAULT_OPTIONS,
    track: Track | None = None,
    selection: Selection = EVERYTHING,
    reuse: bool | None = None,
    workers: int | None = None,
    metric: str = "numeric_cell_match",
    output: str | Path | None = None,
) -> Leaderboard:
    """Rank `runs` and `parsers` by `metric`, and write the result as HTML to `output`.

    Each parser, written as `[NAME=]SPEC`, is first run as `predict` runs it. With neither runs
    nor parsers, all the track's runs are ranked. Documents that any of them learnt are left out.
    """
    check_choice("metric to rank by named", metric, RANKED_BY)
    stored = Dataset.open(dataset)
    named = [Run.open(stored, name) for name in names(runs)]
    track = _track(named or ([] if parsers or track else _originals(stored)), track)
    left_out: dict[str, str] = {}
    if not (named or parsers):
        named, left_out = _runs_of(stored, track)
    due = _runs_for(stored, names(parsers), track, selection)
    if twice := [run.name for run in named if run.name in due]:
        raise HwpgtError(f"A parser would replace run {twice[0]}. Write it as OTHER_NAME=SPEC.")
    for name, spec in progress(due.items(), "parsers", len(due)):
        predict(
            dataset,
            spec,
            name,
            options=options,
            track=track,
            selection=selection,
            reuse=reuse,
            workers=workers,
        )
    with writable_view(stored) as data:
        entered = dict.fromkeys([*(run.name for run in named), *due])
        board = _rank(data, [Run.open(data, name) for name in entered], selection, metric)
    path = Path(output or default_place(stored, LEADERBOARD))
    board = replace(board, left_out_runs=left_out, report=str(path))
    write_text(path, leaderboard_page(board, stored, path))
    return board


# Which runs


def _originals(dataset: Dataset) -> list[Run]:
    """The runs that can be read, apart from stored baselines, which are copies."""
    infos = ((run, run.readable_info()) for run in all_runs(dataset))
    return [run for run, info in infos if info and not info.promoted_from]


def _track(runs: Sequence[Run], asked: Track | None) -> Track:
    by_track = defaultdict(list)
    for run in runs:
        by_track[run.info().track].append(run.name)
    track = asked or next(iter(by_track), "crops")
    check_choice("track", track, get_args(Track))
    if by_track.keys() - {track}:
        found = "; ".join(f"on {each} {', '.join(listed)}" for each, listed in by_track.items())
        raise HwpgtError(
            f"Tracks are never mixed, and the runs are: {found}. Name runs of one track, or "
            "give only --track."
        )
    return track


def _runs_of(dataset: Dataset, track: Track) -> tuple[list[Run], dict[str, str]]:
    """The track's runs that can be ranked, and the reason for each of the others."""
    runs = [run for run in _originals(dataset) if run.info().track == track]
    left_out = {run.name: "it is damaged" for run in all_runs(dataset) if not run.readable_info()}
    for run in runs:
        summary = run.readable_summary()
        if not run.info().finished:
            left_out[run.name] = "it is unfinished"
        elif summary and signature(summary.teds_mode, summary.grid) != signature("default"):
            left_out[run.name] = "it was scored with other settings"
    if not (fit := [run for run in runs if run.name not in left_out]):
        raise HwpgtError(
            f"{dataset.root} has no finished run on the {track} track with the default metric "
            "settings. Name some runs, or give --parser."
        )
    return fit, left_out


def _runs_for(
    dataset: Dataset, parsers: Sequence[str], track: Track, selection: Selection
) -> dict[str, str]:
    """By each run's name, its parser. A name that holds a run of other tables is lengthened."""
    due: dict[str, str] = {}
    for written in parsers:
        named = _NAMED_SPEC.fullmatch(written)
        name, spec = named.groups() if named else (_slug(written), written)
        if takes_only_pdfs(spec) and track != "documents":
            refuse_images()
        run = Run.named(dataset, name)
        if info := run.readable_info():
            is_special = info.promoted_from or info.include_trained
            if is_special or (info.track, info.selection) != (track, selection):
                asked = " ".join([track, *chain(*selection.filters().values())])
                run = Run.named(dataset, f"{name}-{_slug(asked)}")
        if due.setdefault(run.name, spec) != spec:
            raise HwpgtError(f"Two parsers would be named {run.name}. Write each as NAME=SPEC.")
    return due


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w[\w.]*", text))[:MAX_NAME_CHARACTERS]


# Which tables


class _Entry(NamedTuple):
    """A run's result on one table, or on what it found on a page besides the tables."""

    image_id: str
    document: str
    slices: Mapping[str, str]
    """A page has none."""
    amounts: np.ndarray
    divisors: np.ndarray
    """Both have a number for each of METRICS."""
    was_asked: bool = True
    """It is false for an image that came or changed after the run."""


def _entry(image_id: str, document: str, slices: Mapping[str, str], result: Result) -> _Entry:
    measures = [MEASURES[name] for name in METRICS]
    amounts = [measure.amount(result) for measure in measures]
    divisors = [measure.divisor(result) if measure.divisor else 1 for measure in measures]
    return _Entry(image_id, document, slices, np.array(amounts, float), np.array(divisors, float))


def _entries(dataset: Dataset, run: Run) -> dict[tuple[str, ...], _Entry]:
    track = run.info().track
    entries: dict[tuple[str, ...], _Entry] = {}
    for table in run.scored():
        if not table.is_unscored:
            image_id = getattr(table, ID_COLUMNS[track])
            entry = _entry(image_id, table.source, slice_values(table), Result(table.scores))
            key = image_id, table.table_id, table.truth_digest
            entries[key] = entry._replace(was_asked=table.status not in UNSEEN)
    if track != "crops":
        pages = run.scope(dataset).rows(FOLDERS[track], "page_id", "source")
        sources = {page["page_id"]: page["source"] or "" for page in pages}
        for page in read_shard(run.pages_file, ("page_id", "extra_tables", "spurious_numbers")):
            page_id = page["page_id"]
            result = page_result(page["extra_tables"], page["spurious_numbers"])
            entries[page_id,] = _entry(page_id, sources[page_id], {}, result)
    return entries


def _read(dataset: Dataset, run: Run) -> tuple[Summary, dict[tuple[str, ...], _Entry]]:
    with run.locked():
        if not run.info().finished:
            raise HwpgtError(
                f"Run {run.name} was interrupted, so it cannot be ranked. Repeat its "
                "`hwpgt predict` to finish it."
            )
        return current_summary(dataset, run), _entries(dataset, run)


def _rank(dataset: Dataset, runs: Sequence[Run], selection: Selection, metric: str) -> Leaderboard:
    read = [_read(dataset, run) for run in progress(runs, "leaderboard", len(runs))]
    summaries, entries = [summary for summary, _ in read], [each for _, each in read]
    _check_settings(summaries)
    track = summaries[0].info.track
    learnt = frozenset[str]().union(*(run.trained_documents(dataset) for run in runs))
    scopes = [run.scope(dataset) for run in runs]
    rows = (row for scope in scopes for row in scope.rows(FOLDERS[track], ID_COLUMNS[track]))
    fair = Scope(dataset, selection, learnt)
    fair_ids = {row[ID_COLUMNS[track]] for row in rows if fair.holds(row)}
    anywhere = {k: e for each in entries for k, e in each.items() if e.image_id in fair_ids}
    keys = sorted(key for key in anywhere if all(key in e and e[key].was_asked for e in entries))
    shared = [anywhere[key] for key in keys]
    if not (n_tables := sum(bool(entry.slices) for entry in shared)):
        covered = "; ".join(
            f"{s.run} has {str(s.info.selection) or 'no filter'}" for s in summaries
        )
        raise HwpgtError(
            "No table was given to all of these runs, apart from any that one of them was "
            f"trained on: {covered}." + (f" You asked for {selection}." if str(selection) else "")
        )
    amounts = np.array([[each[key].amounts for each in entries] for key in keys])
    divisors = np.array([entry.divisors for entry in shared])
    extra_tables = amounts[:, :, METRICS.index("extra_tables")].sum(axis=0).tolist()

    def ranking(name: str, rows: Sequence[int]) -> Ranking | None:
        column, documents = METRICS.index(name), [shared[row].document for row in rows]
        own = amounts[rows, :, column], divisors[rows, column]
        return rank(name, [run.name for run in runs], documents, *own, extra_tables)

    rankings = {name: found for name in METRICS if (found := ranking(name, range(len(keys))))}
    if metric not in rankings:
        raise HwpgtError(
            f"These tables have nothing for {rule_label(metric).lower()} to measure. Rank them "
            "with --metric cell_match."
        )
    slices = {
        axis: {value: Slice(len(rows), ranking(metric, rows)) for value, rows in values.items()}
        for axis, values in _slice_rows(shared, summaries[0]).items()
    }
    return Leaderboard(
        metric=metric,
        track=track,
        selection=selection,
        signature=summaries[0].signature,
        parsers={summary.run: summary.info.parser for summary in summaries},
        tables=n_tables,
        documents=len({entry.document for entry in shared if entry.slices}),
        trained_tables=fair.count_left_out(),
        unshared_tables=len({key[:2] for key, e in anywhere.items() if e.slices}) - n_tables,
        reviewed=count_reviews(
            dataset,
            replace(fair, source=track_view(dataset, track), all_kinds=False),
            replace(summaries[0].info, selection=selection),
        ),
        rankings=rankings,
        slices=slices,
    )


def _check_settings(summaries: Sequence[Summary]) -> None:
    first, *others = summaries
    if other := next((each for each in others if each.signature != first.signature), None):
        raise HwpgtError(
            f"Run {first.run} was scored with {first.signature}, and {other.run} with "
            f"{other.signature}. Run `hwpgt score` on both with the same options."
        )


def _slice_rows(shared: Sequence[_Entry], order: Summary) -> dict[str, dict[str, list[int]]]:
    """The places of each slice's tables, in the order in which a summary has its slices."""
    rows = defaultdict(list)
    for row, entry in enumerate(shared):
        for item in entry.slices.items():
            rows[item].append(row)
    return {
        axis: {value: rows[axis, value] for value in values if (axis, value) in rows}
        for axis, values in order.slices.items()
    }
