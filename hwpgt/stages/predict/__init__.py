"""Run a parser over a dataset's images, or take its answers from a file, and score them."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import get_args

from hwpgt.dataset.runs.answers import Answer, AnswerKey, Answers
from hwpgt.dataset.runs.baselines import Departed, departed_images, due_batches
from hwpgt.dataset.runs.digests import Digests
from hwpgt.dataset.runs.folder import Run, write_training_record
from hwpgt.dataset.runs.following import follow
from hwpgt.dataset.runs.info import EVERYTHING, TRAINING_RECORD, RunInfo, Selection, Track, now
from hwpgt.dataset.runs.inputs import Batch, SourceImage, images, pdf_batches
from hwpgt.dataset.runs.kept_truth import DEPARTED_ID, KEPT_TRUTH, documents_learnt
from hwpgt.dataset.runs.scope import FOLDERS, ID_COLUMNS, Scope, count_images, track_view
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import Row, read_shard, shard_paths
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError, check_choice
from hwpgt.execution.pool import Runner, stage_runner
from hwpgt.execution.progress import progress
from hwpgt.extraction.words import locates_text
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.documents import refuse_images
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.provenance import TrainingRecord
from hwpgt.stages.predict.engines import Engine, ParserSpec, count_rows, engine_for
from hwpgt.stages.predict.ready import ReadyPredictions
from hwpgt.stages.score import current_summary, score_run

READY_SUFFIXES = (".jsonl", ".json")


def locating_parser(dataset: Dataset, run: Run) -> str | None:
    """The signature of the run's parser, if its stored answers have boxes of words or cells."""
    info = run.info()
    if info.track != "crops":
        return None
    answers, image_ids = Answers(run.answers_folder), list(run.scope(dataset).image_ids("crops"))
    wordless = [image_id for image_id in image_ids if not answers.has_words(image_id)]
    rest = (each.parsed for each in map(answers.get, wordless) if each)
    return info.parser if locates_text(rest, has_any=len(wordless) < len(image_ids)) else None


def forget_borrowed_words(dataset: Dataset, run: Run) -> None:
    """Once a run has words of its own, scores on the default parser's would pass for theirs."""
    folder = run.extractions("image")
    settings = folder.settings()
    if settings and not settings.reads_with_run and locating_parser(dataset, run):
        folder.remove()


def predict(
    dataset: str | Path,
    parser: ParserSpec | Engine | None,
    run: str,
    *,
    predictions: str | Path | None = None,
    options: ParserOptions = DEFAULT_OPTIONS,
    track: Track = "crops",
    selection: Selection = EVERYTHING,
    reuse: bool | None = None,
    teds: TedsMode = "default",
    include_trained: bool = False,
    all_kinds: bool = False,
    workers: int | None = None,
    runner: Runner | None = None,
) -> Summary:
    """Make or replace a run, from `parser` or from the file `predictions`, and score it.

    An answer is reused if its image's pixels and the parser's signature are unchanged. A plug-in's
    signature cannot show new weights, so its answers are reused only if `reuse` is true.
    Documents that the weights learnt from are left out, unless `include_trained` is true. The crops
    of layout tables and diagrams, which are in no headline score, are parsed only with `all_kinds`.
    A built-in parser runs on `runner`, or else in `workers` processes, by default one a core.
    """
    check_choice("track", track, get_args(Track))
    check_choice("TEDS mode", teds, get_args(TedsMode))
    data = Dataset.open(dataset)
    target = Run.named(data, run)
    count_images(data, track, selection)
    if isinstance(parser, str) and parser.endswith(READY_SUFFIXES) and Path(parser).is_file():
        predictions = parser
    info = RunInfo(
        parser="", track=track, selection=selection, created=now(), include_trained=include_trained
    )
    with target.locked(), stage_runner(runner, workers) as runner:
        earlier = replaceable(target, track)
        if predictions is not None:
            _take_ready(data, target, info, Path(predictions))
            return score_run(data, target, teds, runner=runner)
        if not isinstance(parser, Engine):
            parser = engine_for(parser or DEFAULT_PARSER, options, runner)
        if parser.takes_only_pdfs and track != "documents":
            refuse_images()
        info = replace(info, parser=parser.signature, all_kinds=all_kinds or track != "crops")
        keep = earlier is not None and earlier.parser == parser.signature
        keep = keep and (parser.is_built_in if reuse is None else reuse)
        return _run_parser(data, target, info, parser, keep, teds, runner)


def replaceable(run: Run, track: Track) -> RunInfo | None:
    """What the run was asked before, if that is known. Raises if it may not be predicted into."""
    info = run.readable_info()
    if (info and info.promoted_from) or (run.root / KEPT_TRUTH).exists():
        raise HwpgtError(
            f"Run {run.name} is a stored baseline. Predict under another name, and replace the "
            "baseline with `hwpgt gate --promote`."
        )
    if info and info.track != track:
        raise HwpgtError(
            f"Run {run.name} is on the {info.track} track, and tracks are never mixed. "
            "Choose another name."
        )
    return info


def _take_ready(dataset: Dataset, run: Run, info: RunInfo, path: Path) -> None:
    scope = Scope(track_view(dataset, info.track, info.selection), info.selection)
    departed = departed_images(dataset, scope, info.track)
    live_ids = set(scope.image_ids(info.track))

    def kept_images() -> Iterator[tuple[str, SourceImage]]:
        """Each with its id in the run. The file knows it by the id that it had in the dataset."""
        columns, unseen = (DEPARTED_ID, ID_COLUMNS[info.track], "image"), set(departed.ids)
        for row in chain.from_iterable(read_shard(shard, columns) for shard in departed.shards):
            if (answer_id := row[DEPARTED_ID]) in unseen:
                unseen.remove(answer_id)
                image = SourceImage.of(row, ID_COLUMNS[info.track])
                name = answer_id if image.id in live_ids else image.id
                yield answer_id, replace(image, id=name, file_name=answer_id)

    def answer(answer_id: str, image: SourceImage) -> Answer:
        return replace(ready.answer(image), id=answer_id, pixel_digest=image.pixel_digest())

    live = images(scope, info.track)
    ready = ReadyPredictions(path, chain(live, (image for _, image in kept_images())), info.track)
    info = replace(info, parser=ready.signature)
    _begin(run, info, TrainingRecord(), keep_answers=False)
    answers = Answers(run.answers_folder)
    source = progress(images(scope, info.track), "predict", len(live_ids))
    answers.add(answer(image.id, image) for image in source)
    answers.add(answer(i, image) for i, image in kept_images() if ready.has(image.id))
    _finish(run, replace(info, unknown_ids=ready.unknown_ids))


def _run_parser(
    dataset: Dataset,
    run: Run,
    info: RunInfo,
    engine: Engine,
    keep: bool,
    teds: TedsMode,
    runner: Runner,
) -> Summary:
    trained = documents_learnt(dataset, engine.trained_on)
    source = track_view(dataset, info.track, info.selection)
    left_out = frozenset() if info.include_trained else trained
    scope = Scope(source, info.selection, left_out, info.all_kinds)
    Digests(dataset.root).prepare(FOLDERS[info.track], ["image_digest"], runner)
    departed = departed_images(dataset, scope, info.track)
    image_ids = [*scope.image_ids(info.track), *sorted(departed.ids)]
    kept = _earlier_answers(dataset, run) if keep else None
    due = _due_batches(dataset, scope, departed, info.track, kept or {})
    info = replace(info, reused_answers=max(0, len(image_ids) - count_rows(due)))
    summary = run.readable_summary()
    if (
        kept is not None
        and not due
        and summary
        and _is_scored_as(summary, info, len(image_ids), teds)
    ):
        run.write(replace(summary, info=_finish(run, info)))
        return current_summary(dataset, run, runner=runner)
    answered = engine.answer(due, info.track)
    _begin(run, info, engine.trained_on, keep_answers=kept is not None)
    try:
        _store(run, answered, count_rows(due))
    except (KeyboardInterrupt, HwpgtError):
        if not engine.is_built_in and shard_paths(run.answers_folder):
            print("If the parser stays the same, --reuse goes on from here.", file=sys.stderr)
        raise
    Answers(run.answers_folder).keep_only(image_ids)
    forget_borrowed_words(dataset, run)
    _finish(run, info)
    return score_run(dataset, run, teds, runner=runner)


def _earlier_answers(dataset: Dataset, run: Run) -> dict[str, AnswerKey] | None:
    """Return the run's answers by their images' ids. Damaged answers are all made again."""
    with suppress(DamagedError):
        follow(dataset, run)
        return Answers(run.answers_folder).answer_keys()
    return None


def _due_batches(
    dataset: Dataset,
    scope: Scope,
    departed: Departed,
    track: Track,
    kept: Mapping[str, AnswerKey],
) -> list[Batch]:
    def is_due(row: Row, id_column: str = "page_id") -> bool:
        return not ((key := kept.get(row[id_column])) and key.settles(row["image_digest"]))

    # The dataset's PDFs are files, and a baseline's copies of them are in shards like any image.
    files = pdf_batches(scope, is_due) if track == "documents" else []
    columns = ["image_digest"] if kept else []
    return [*files, *due_batches(dataset, scope, departed, track, columns, is_due)]


def _is_scored_as(summary: Summary, info: RunInfo, n_images: int, teds: TedsMode) -> bool:
    scored = summary.info
    asked = (info.selection, info.include_trained, info.all_kinds, n_images, teds)
    return summary.grid == "canonical" and asked == (
        scored.selection,
        scored.include_trained,
        scored.all_kinds,
        scored.images,
        summary.teds_mode,
    )


def _begin(run: Run, info: RunInfo, trained_on: TrainingRecord, *, keep_answers: bool) -> None:
    run.forget_scores()
    if earlier := run.readable_info():
        # A crash must not leave a finished run with some of its answers gone.
        run.write(replace(earlier, finished=False, images=None))
    if not keep_answers:
        run.forget_answers()
    write_training_record(run.root / TRAINING_RECORD, trained_on)
    run.write(info)


def _finish(run: Run, info: RunInfo) -> RunInfo:
    info = replace(info, finished=True, images=len(Answers(run.answers_folder).image_keys()))
    run.write(info)
    return info


def _store(run: Run, answered: Iterator[list[Answer]], total: int) -> None:
    answers = Answers(run.answers_folder)

    def stored() -> Iterator[Answer]:
        for batch in answered:
            answers.add(batch)
            yield from batch

    for _ in progress(stored(), "predict", total):
        pass
