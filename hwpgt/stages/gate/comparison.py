"""Scoring a candidate's answers on all of a baseline's tables, with evidence of what got worse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter, itemgetter
from pathlib import PurePath

from hwpgt.dataset.runs.answers import AnswerKey, Answers, ImageKey, KeyedRows
from hwpgt.dataset.runs.digests import CHANGED
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.following import Standing, counterparts, follow
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.pairs import PAIR_DIGEST, UNSEEN, Scored
from hwpgt.dataset.runs.reviewed import count_reviews, withheld_ids
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, Scope, track_view
from hwpgt.dataset.runs.summary import Summary, slice_values
from hwpgt.dataset.runs.truth import Labels, Truth, entity_keys
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.metrics.entities import ENTITY_COUNTS, EntityScores
from hwpgt.metrics.gate import (
    BrokenCell,
    Compared,
    Verdict,
    WorseTable,
    differences,
    failed_rules,
    is_no_worse,
    page_result,
)
from hwpgt.metrics.rules import Result, Rule
from hwpgt.metrics.scores import TableScores, TedsMode
from hwpgt.stages.score import current_summary, score_run
from hwpgt.stages.score.cases import Case, cases
from hwpgt.stages.score.entities import EntityCase, pair_extraction
from hwpgt.stages.score.tables import PageExtras, Prediction, pair_case, to_pair
from hwpgt.table import Table

_DEPARTED_ADVICE = (
    "A file of predictions must also answer, by `departed_id`, for the images in runs/{}/truth "
    "that the dataset no longer has."
)


class UnfitBaselineError(HwpgtError):
    """The baseline cannot judge any run."""


class DamagedBaselineError(UnfitBaselineError):
    """Its answers or its settings are lost, and those cannot be made again from anything."""


@dataclass(frozen=True, slots=True)
class Comparison:
    verdict: Verdict
    images: Mapping[str, ImageKey]
    """The baseline's images, less any that were pruned."""
    trained: frozenset[str]
    """The ids of those that were left out, since one of the parsers learnt from them."""
    superseded: set[str]
    """The ids of those whose place a newer image of the same table may take."""
    lacking_pages: int
    needs_tolerance: bool


def compare(
    dataset: Dataset, candidate: Run, base: Run, rules: Sequence[Rule], prune: bool
) -> Comparison:
    """Raises HwpgtError if no fair comparison exists. The caller holds both runs' locks."""
    summary = current_summary(dataset, candidate)
    standing, base_summary = _brought_up_to_date(dataset, base, summary)
    track = summary.info.track
    image_id = attrgetter(ID_COLUMNS[track])

    # Which of the baseline's images count, and which of the candidate's answers is for each.
    withheld = withheld_ids(dataset)
    standing = replace(standing, lost=standing.lost - withheld)
    images, n_lost_pruned = _after_pruning(dataset, base, standing, prune)
    trained = candidate.trained_documents(dataset) | base.trained_documents(dataset)
    scope = replace(standing.scope, left_out=trained)
    fair = {i: images[i] for i in scope.image_ids(track) if i in images}
    own = counterparts(fair, candidate)
    judged = [s for s in base.scored() if not s.is_unscored and s.status not in UNSEEN]
    judged = [table for table in judged if table.table_id not in withheld]
    before = [table for table in judged if image_id(table) in fair]
    n_pruned = sum(image_id(table) not in images for table in judged)
    n_lacking = sum(image_id(table) not in own for table in before)
    if n_lost := len(standing.lost) - n_lost_pruned:
        raise HwpgtError(_loss_advice(base, n_lost))
    _check_fit(base, before)
    if n_lacking == len(before):
        raise HwpgtError(
            f"Runs {candidate.name} and {base.name} have no table in common. Predict "
            f"{candidate.name} again, without a filter that leaves out the baseline's tables. "
            + (_DEPARTED_ADVICE.format(base.name) if standing.departed else "")
        )

    entities = {}
    if any(rule.measure.of_entities for rule in rules):
        runs = (base, base_summary), (candidate, summary)
        entities = _entity_scores(dataset, scope, *runs, own, fair)
    answer_for = _borrowed(Answers(candidate.answers_folder).answer_keys(), own, fair).get
    teds = base_summary.teds_mode
    every = cases(scope, track, answer_for, teds)
    compared, worse, after = _compare_cases(before, every, candidate, entities, teds)
    on_departed = defaultdict(list)
    for table, each in zip(before, compared, strict=True):
        if image_id(table) in standing.departed:
            on_departed[image_id(table)].append(each.candidate)
    n_departed = sum(map(len, on_departed.values()))
    for page_id, extras in _page_extras(scope, base, after, fair) if track != "crops" else ():
        compared.append(extras)
        if page_id in standing.departed:
            on_departed[page_id].append(extras.candidate)
    superseded = _superseded(candidate, on_departed, ID_COLUMNS[track])
    if track == "crops":
        # Layout tables set no standard.
        superseded |= standing.departed.intersection(fair).difference(on_departed)

    verdict = Verdict(
        run=candidate.name,
        baseline=base.name,
        failed_rules=failed_rules(compared, rules),
        rules=tuple(map(str, rules)),
        tables=len(before),
        departed_tables=n_departed,
        excluded_tables=n_pruned + n_lost_pruned,
        trained_tables=len(judged) - n_pruned - len(before),
        lacking_tables=n_lacking,
        uncleared_shifts=sum(len(table.uncleared_rows()) for table in compared),
        reviewed=count_reviews(dataset, scope, base_summary.info, withheld),
        differences=differences(compared, rules),
        worse_tables=tuple(sorted(worse, key=_worst_first)),
        signature=base_summary.signature,
    )
    strict = [Rule(rule.metric, rule.slices) for rule in rules if rule.tolerance]
    return Comparison(
        verdict,
        images,
        trained=frozenset(images.keys() - fair.keys()),
        superseded=superseded,
        lacking_pages=len(fair) - len(own) if track != "crops" else 0,
        needs_tolerance=bool(failed_rules(compared, strict)),
    )


def _brought_up_to_date(
    dataset: Dataset, base: Run, candidate: Summary
) -> tuple[Standing, Summary]:
    try:
        _check_comparable(candidate, base)
        standing = follow(dataset, base)
        summary = current_summary(dataset, base, standing.scope)
        if summary.grid != "canonical":
            summary = score_run(dataset, base, summary.teds_mode, standing.scope)
        return standing, summary
    except DamagedError as error:
        if str(base.root) not in str(error):
            raise
        raise DamagedBaselineError(_damage_advice(base, error)) from error


def _place(table: Labels) -> tuple[str, str | None]:
    """On the page track, one table may be on an old page and on a new one."""
    return table.table_id, table.page_id


def _compare_cases(
    before: Sequence[Scored],
    every: Iterable[Case],
    candidate: Run,
    entities: Mapping[str, tuple[EntityScores, EntityScores]],
    teds: TedsMode,
) -> tuple[list[Compared], list[WorseTable], dict[str, Result]]:
    """Return both runs' results on each of the baseline's tables, those that got worse, and the
    candidate's extras on each page. Only what it has not scored, or what got worse, is read.
    """
    known = {table.pair_digest: table.scores for table in candidate.scored()}
    known_extras = _stored_extras(candidate, PAIR_DIGEST) if candidate.pages_file.exists() else {}
    answers = Answers(candidate.answers_folder)
    waiting = {_place(table): table for table in before}
    compared, extras = {}, {}
    worse: list[WorseTable] = []
    for case in progress(every, "gate"):
        paired = _Paired(case, answers, teds)
        for index, (key, digest) in enumerate(zip(case.tables, case.pair_digests, strict=True)):
            if old := waiting.pop(place := _place(key.labels), None):
                scores = known.get(digest) or paired.scores(index)
                were, are = entities.get(old.table_id, (EntityScores(), EntityScores()))
                results = Result(old.scores, were), Result(scores, are)
                compared[place] = each = Compared(old.source, slice_values(old), *results)
                worse += [_evidence(each, *paired.tables(index))] if _is_worse(each) else []
        if case.whole and case.answer_key:
            extras[case.whole.page_id] = known_extras.get(case.digest) or paired.extras()
    if waiting:
        raise HwpgtError(CHANGED)
    return [compared[_place(table)] for table in before], worse, extras


class _Paired:
    """A case that is read and paired only if something is asked of it."""

    def __init__(self, case: Case, answers: Answers, teds: TedsMode) -> None:
        self._case, self._answers, self._teds = case, answers, teds

    @cached_property
    def _paired(self) -> tuple[list[tuple[Truth, Prediction]], PageExtras | None]:
        return pair_case(self._case.with_answer(self._answers))

    def scores(self, index: int) -> TableScores:
        return to_pair(*self._paired[0][index], self._teds).scores

    def tables(self, index: int) -> tuple[Truth, Table]:
        truth, prediction = self._paired[0][index]
        return truth, prediction.table

    def extras(self) -> Result:
        if not (extras := self._paired[1]):
            raise HwpgtError(CHANGED)
        return page_result(extras.extra_tables, extras.spurious_numbers)


def _check_comparable(candidate: Summary, base: Run) -> None:
    info = base.info()
    if candidate.info.track != info.track:
        raise HwpgtError(
            f"Run {candidate.run} is on the {candidate.info.track} track and {base.name} on the "
            f"{info.track} track. Tracks are never mixed."
        )
    if not info.finished:
        raise HwpgtError(
            f"Run {base.name} was interrupted, so it cannot be a baseline. "
            "Repeat its `hwpgt predict` to finish it."
        )


def _check_fit(base: Run, tables: Sequence[Scored]) -> None:
    if any(table.scores.numeric_matched for table in tables):
        return
    if not any(table.scores.numeric_cells for table in tables):
        raise HwpgtError(
            f"The tables of {base.name} have no numeric cell to judge a run by, apart from any "
            "that one of the parsers was trained on."
        )
    raise UnfitBaselineError(
        f"Run {base.name} has no number right, so as a baseline it would let any run pass. "
        "Name a better run with --baseline."
    )


def _damage_advice(base: Run, error: DamagedError) -> str:
    info = base.readable_info()
    parser = f"its parser, {info.parser}," if info else "the parser that it was made with"
    return (
        f"The baseline {base.name} is damaged: {error} Restore {base.root} from a backup, or if it "
        f"is only a copy move it out of runs/. Failing that, run {parser} again with `hwpgt "
        "predict --run restored`, and gate with `--baseline restored --promote --prune`. That "
        "compares with the restored run, and gives up the tables that have left the dataset."
    )


def _loss_advice(base: Run, n_lost: int) -> str:
    remedy = "Build their documents again as they were"
    if not base.info().promoted_from:
        remedy = f"Repeat the `hwpgt predict` of {base.name} (a stored baseline needs no such step)"
    return (
        f"{n_lost:,} of the images that {base.name} was run on have changed or left the dataset, "
        f"and the gate does not accept on fewer. {remedy}. --prune lets go of those that have left."
    )


def _after_pruning(
    dataset: Dataset, base: Run, standing: Standing, prune: bool
) -> tuple[Mapping[str, ImageKey], int]:
    """The images to compare on, and how many lost ones are let go.

    A table that was only drawn anew has not left the dataset, so it is not pruned.
    """
    if not prune:
        return standing.images, 0
    track = base.info().track
    present = _positions(Scope(track_view(dataset, track)), track)
    # A re-saved document has new ids, but its tables are where they were.
    filled = set(present.values())
    kept = _positions(standing.scope, track)
    left = {i for i in standing.departed if i not in present and kept.get(i) not in filled}
    # A plain run can be predicted again, but a stored baseline has no other way on.
    lost = standing.lost if base.info().promoted_from else standing.lost.difference(present)
    return {i: key for i, key in standing.images.items() if i not in left}, len(lost)


def _positions(scope: Scope, track: Track) -> dict[str, tuple[object, ...]]:
    """By each image's id, its place in its document."""
    columns = ("source", "origin", "variant", "table_index" if track == "crops" else "page")
    rows = scope.rows(FOLDERS[track], ID_COLUMNS[track], *columns)
    return {row[ID_COLUMNS[track]]: itemgetter(*columns)(row) for row in rows}


def _superseded(candidate: Run, on_old: Mapping[str, Sequence[Result]], column: str) -> set[str]:
    """The ids whose present image the candidate reads no worse than the baseline's old one."""
    on_new = defaultdict(list)
    for table in candidate.scored() if on_old else ():
        if not table.is_unscored and (image_id := getattr(table, column)) in on_old:
            on_new[image_id].append(Result(table.scores))
    for page_id, extras in _stored_extras(candidate).items() if column == "page_id" else ():
        if page_id in on_old:
            on_new[page_id].append(extras)
    return {i for i, results in on_new.items() if is_no_worse(results, on_old[i])}


def _borrowed(
    keys: Mapping[str, AnswerKey], own: Mapping[str, ImageKey], images: Mapping[str, ImageKey]
) -> dict[str, AnswerKey]:
    """A run's answers, as if it had given them for another run's images with the same pixels."""
    return {
        image_id: key._replace(input_digest=images[image_id].image_digest)
        for image_id, image in own.items()
        if (key := keys.get(image.id)) and key.input_digest == image.image_digest
    }


def _entity_scores(
    dataset: Dataset,
    scope: Scope,
    base: tuple[Run, Summary],
    candidate: tuple[Run, Summary],
    own: Mapping[str, ImageKey],
    images: Mapping[str, ImageKey],
) -> dict[str, tuple[EntityScores, EntityScores]]:
    """Both runs' entity scores, on each table that the baseline extracted from."""
    for run, summary in (base, candidate):
        if not summary.own_extraction:
            raise HwpgtError(
                f"Run {run.name} has no entity scores for a rule to judge. They come from `hwpgt "
                "extract`, on a run of crops whose parser locates words."
            )
        scope = replace(scope, left_out=scope.left_out | run.trained_documents(dataset, "image"))
    folders = [run.extractions("image") for run, _ in (base, candidate)]
    known = {
        row.get(PAIR_DIGEST): EntityScores.from_dict(row)
        for folder in folders
        for row in read_shard(folder.pairs_file, (PAIR_DIGEST, *ENTITY_COUNTS))
    }
    were, are = (folder.answers() for folder in folders)

    def scores(case: EntityCase, answers: KeyedRows) -> EntityScores:
        return known.get(case.digest) or EntityScores.from_dict(
            pair_extraction(case, answers.latest(case.key.id) if case.key else None)
        )

    old, new = were.answer_keys(), _borrowed(are.answer_keys(), own, images)
    return {
        i: (scores(EntityCase(truth, old[i]), were), scores(EntityCase(truth, new.get(i)), are))
        for truth in entity_keys(scope, "image")
        if (i := truth.labels.table_id) in old
    }


def _stored_extras(run: Run, key: str = "page_id") -> dict[str, Result]:
    return {
        page.get(key, ""): page_result(page["extra_tables"], page["spurious_numbers"])
        for page in read_shard(run.pages_file, (key, "extra_tables", "spurious_numbers"))
    }


def _page_extras(
    scope: Scope, base: Run, after: Mapping[str, Result], images: Mapping[str, ImageKey]
) -> Iterator[tuple[str, Compared]]:
    """A page that the candidate lacks clears none of the baseline's inventions."""
    before = _stored_extras(base)
    for page in scope.rows(FOLDERS[base.info().track], "page_id", "source"):
        if (page_id := page["page_id"]) in images:
            source = page["source"] or ""
            slices = {axis: page[axis] or "unknown" for axis in ("origin", "variant", "split")}
            slices["source_folder"] = str(PurePath(source).parent)
            results = before[page_id], after.get(page_id, before[page_id])
            yield page_id, Compared(source, slices, *results)


def _is_worse(table: Compared) -> bool:
    has_more_spurious = table.change("spurious_numbers") > 0
    return bool(table.broken_numbers() or table.new_shifted_rows() or has_more_spurious)


def _evidence(table: Compared, truth: Truth, prediction: Table) -> WorseTable:
    true_texts, texts = (
        {(c.row, c.col): c.text for c in t.cells} for t in (truth.table, prediction)
    )
    labels = truth.labels
    return WorseTable(
        table_id=labels.table_id,
        source=labels.source,
        table_index=labels.table_index,
        origin=labels.origin,
        variant=labels.variant,
        numeric_change=int(table.change("numeric_cell_match")),
        row_shift_change=int(table.change("row_shifts")),
        spurious_change=int(table.change("spurious_numbers")),
        broken_cells=tuple(
            BrokenCell(row, col, true_texts[row, col], texts.get((row, col)), error)
            for row, col, error in table.broken_numbers()
        ),
        new_shifted_rows=table.new_shifted_rows(),
    )


def _worst_first(table: WorseTable) -> tuple[int, int, int, str]:
    return table.numeric_change, -table.row_shift_change, -table.spurious_change, table.table_id
