"""Scoring a candidate's answers on all of a baseline's tables, with evidence of what got worse."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from pathlib import PurePath

from hwpgt.dataset.runs.answers import Answer, Answers, ImageKey
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.following import Standing, counterparts, follow
from hwpgt.dataset.runs.info import Track
from hwpgt.dataset.runs.inputs import (
    FOLDERS,
    ID_COLUMNS,
    Labels,
    Scope,
    Truth,
    entity_truths,
    track_view,
)
from hwpgt.dataset.runs.pairs import Scored
from hwpgt.dataset.runs.summary import Summary, slice_values
from hwpgt.dataset.shards import read_shard
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.execution.progress import progress
from hwpgt.metrics.entities import EntityScores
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
from hwpgt.stages.score.entities import pair_extraction
from hwpgt.stages.score.tables import Pairing, to_pair
from hwpgt.table import Table

_DEPARTED_ADVICE = (
    "A file of predictions must also answer, by `departed_id`, for the images in runs/{}/truth "
    "that the dataset no longer has."
)
_UNSEEN = ("unpredicted", "stale")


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
    images, n_lost_pruned = _after_pruning(dataset, base, standing, prune)
    trained = candidate.trained_documents(dataset) | base.trained_documents(dataset)
    scope = replace(standing.scope, left_out=trained)
    fair = {i: images[i] for i in scope.image_ids(track) if i in images}
    borrowed = _Borrowed(Answers(candidate.answers_folder), counterparts(fair, candidate), fair)
    judged = [s for s in base.scored() if not s.is_unscored and s.status not in _UNSEEN]
    before = [table for table in judged if image_id(table) in fair]
    n_pruned = sum(image_id(table) not in images for table in judged)
    n_lacking = sum(image_id(table) not in borrowed.own for table in before)
    if n_lost := len(standing.lost) - n_lost_pruned:
        raise HwpgtError(_loss_advice(base, n_lost))
    _check_fit(base, before)
    if n_lacking == len(before):
        raise HwpgtError(
            f"Runs {candidate.name} and {base.name} have no table in common. Predict "
            f"{candidate.name} again, without a filter that leaves out the baseline's tables. "
            + (_DEPARTED_ADVICE.format(base.name) if standing.departed else "")
        )

    # Scores that the candidate already has are good wherever its image and labels are the same.
    known = {
        (*_place(table), table.truth_digest): table.scores
        for table in (candidate.scored() if summary.signature == base_summary.signature else ())
        if table.status not in _UNSEEN and borrowed.is_same_file(image_id(table))
    }
    entities = {}
    if any(rule.measure.of_entities for rule in rules):
        runs = (base, base_summary), (candidate, summary)
        entities = _entity_scores(dataset, scope, *runs, borrowed.own)
    pairing = Pairing(scope, track, borrowed.get)
    compared, worse = _compare_tables(before, pairing, known, entities, base_summary.teds_mode)
    on_departed = defaultdict(list)
    for table, each in zip(before, compared, strict=True):
        if image_id(table) in standing.departed:
            on_departed[image_id(table)].append(each.candidate)
    n_departed = sum(map(len, on_departed.values()))
    for page_id, extras in _page_extras(scope, base, pairing, fair) if track != "crops" else ():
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
        lacking_pages=len(fair) - len(borrowed.own) if track != "crops" else 0,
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


def _compare_tables(
    before: Sequence[Scored],
    pairing: Pairing,
    known: Mapping[tuple[str, str | None, str], TableScores],
    entities: Mapping[str, tuple[EntityScores, EntityScores]],
    teds: TedsMode,
) -> tuple[list[Compared], list[WorseTable]]:
    """Both runs' results on each of the baseline's tables in turn, and those that got worse."""
    waiting = {_place(table): table for table in before}
    compared = {}
    worse: list[WorseTable] = []
    for truth, prediction in progress(pairing.predictions(), "gate"):
        if old := waiting.pop(place := _place(truth.labels), None):
            scores = known.get((*place, truth.digest)) or to_pair(truth, prediction, teds).scores
            were, are = entities.get(old.table_id, (EntityScores(), EntityScores()))
            results = Result(old.scores, were), Result(scores, are)
            compared[place] = Compared(old.source, slice_values(old), *results)
            worse += _evidence(compared[place], truth, prediction.table)
    if waiting:
        raise HwpgtError("The dataset changed while it was being read. Try again.")
    return [compared[_place(table)] for table in before], worse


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


@dataclass(frozen=True, slots=True)
class _Borrowed:
    """A run's answers, as if it had given them for another run's images with the same pixels."""

    answers: Answers
    own: Mapping[str, ImageKey]
    images: Mapping[str, ImageKey]

    def is_same_file(self, image_id: str) -> bool:
        return image_id in self.own and self.own[image_id][:2] == self.images[image_id][:2]

    def get(self, image_id: str) -> Answer | None:
        answer = self.answers.get(self.own[image_id].id) if image_id in self.own else None
        return answer and Answer(image_id, self.images[image_id].image_digest, answer.parsed)


def _entity_scores(
    dataset: Dataset,
    scope: Scope,
    base: tuple[Run, Summary],
    candidate: tuple[Run, Summary],
    own: Mapping[str, ImageKey],
) -> dict[str, tuple[EntityScores, EntityScores]]:
    """Both runs' entity scores, on each table that the baseline extracted from."""
    for run, summary in (base, candidate):
        if not summary.own_extraction:
            raise HwpgtError(
                f"Run {run.name} has no entity scores for a rule to judge. They come from `hwpgt "
                "extract`, on a run of crops whose parser locates words."
            )
        scope = replace(scope, left_out=scope.left_out | run.trained_documents(dataset, "image"))
    were, are = (run.extractions("image").answers() for run, _ in (base, candidate))
    found = {}
    for truth in entity_truths(scope, "image"):
        if old := were.latest(table_id := truth.labels.table_id):
            key = own.get(table_id)
            new = are.latest(key.id) if key else None
            if key and new and new["input_digest"] == key.image_digest:
                new = new | {"input_digest": truth.input_digest}
            found[table_id] = pair_extraction(truth, old)[1], pair_extraction(truth, new)[1]
    return found


def _stored_extras(run: Run) -> dict[str, Result]:
    return {
        page["page_id"]: page_result(page["extra_tables"], page["spurious_numbers"])
        for page in read_shard(run.pages_file)
    }


def _page_extras(
    scope: Scope, base: Run, pairing: Pairing, images: Mapping[str, ImageKey]
) -> Iterator[tuple[str, Compared]]:
    """A page that the candidate lacks clears none of the baseline's inventions."""
    before = _stored_extras(base)
    after = {
        p.page_id: page_result(p.extra_tables, p.spurious_numbers) for p in pairing.page_extras()
    }
    for page in scope.rows(FOLDERS[base.info().track], "page_id", "source"):
        if (page_id := page["page_id"]) in images:
            source = page["source"] or ""
            slices = {axis: page[axis] or "unknown" for axis in ("origin", "variant", "split")}
            slices["source_folder"] = str(PurePath(source).parent)
            results = before[page_id], after.get(page_id, before[page_id])
            yield page_id, Compared(source, slices, *results)


def _evidence(table: Compared, truth: Truth, prediction: Table) -> Iterator[WorseTable]:
    """Describe the table if it has a broken number, a newly shifted row or more spurious ones."""
    broken, spurious_change = table.broken_numbers(), int(table.change("spurious_numbers"))
    if not (broken or table.new_shifted_rows() or spurious_change > 0):
        return
    true_texts, texts = (
        {(c.row, c.col): c.text for c in t.cells} for t in (truth.table, prediction)
    )
    labels = truth.labels
    yield WorseTable(
        table_id=labels.table_id,
        source=labels.source,
        table_index=labels.table_index,
        origin=labels.origin,
        variant=labels.variant,
        numeric_change=int(table.change("numeric_cell_match")),
        row_shift_change=int(table.change("row_shifts")),
        spurious_change=spurious_change,
        broken_cells=tuple(
            BrokenCell(row, col, true_texts[row, col], texts.get((row, col)), error)
            for row, col, error in broken
        ),
        new_shifted_rows=table.new_shifted_rows(),
    )


def _worst_first(table: WorseTable) -> tuple[int, int, int, str]:
    return table.numeric_change, -table.row_shift_change, -table.spurious_change, table.table_id
