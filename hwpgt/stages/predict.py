"""Run a parser over a dataset's images, or take its answers from a file, and score them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from hwpgt.dataset.runs.answers import Answer, Answers
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import EVERYTHING, RunInfo, Selection, Track, now
from hwpgt.dataset.runs.inputs import count_images, images
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.stages.extracting.readers import forget_borrowed_words
from hwpgt.stages.predict_ready import ReadyPredictions
from hwpgt.stages.predicting.batches import ImageBatch, image_batches, image_ids
from hwpgt.stages.predicting.engines import Engine, LocalEngine, ParserSpec
from hwpgt.stages.progress import progress
from hwpgt.stages.score import current_summary, score_run

READY_SUFFIXES = (".jsonl", ".json")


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
) -> Summary:
    """Make or replace a run, from `parser` or from the file `predictions`, and score it.

    An answer is reused if its image and the parser's signature are unchanged. A plug-in's
    signature cannot show new weights, so unless `reuse` is true a plug-in only resumes a run
    that was interrupted.
    """
    check_choice("track", track, get_args(Track))
    check_choice("TEDS mode", teds, get_args(TedsMode))
    data = Dataset.open(dataset)
    target = Run.named(data, run)
    n_images = count_images(data, track, selection)
    if isinstance(parser, str) and parser.endswith(READY_SUFFIXES) and Path(parser).is_file():
        predictions = parser
    with target.locked():
        earlier = replaceable(target, track)
        if predictions is not None:
            ready = ReadyPredictions(Path(predictions), images(data, track, selection))
            info = RunInfo(parser=ready.signature, track=track, selection=selection, created=now())
            _begin(target, info, keep_answers=False)
            source = progress(images(data, track, selection), "predict", n_images)
            Answers(target.answers_folder).add(map(ready.answer, source))
            target.write(replace(info, finished=True, unknown_ids=ready.unknown_ids))
            return score_run(data, target, teds)
        if not isinstance(parser, Engine):
            parser = LocalEngine(parser or DEFAULT_PARSER, options)
        if reuse is None:
            reuse = parser.is_built_in or not (earlier and earlier.finished)
        keep = reuse and earlier is not None and earlier.parser == parser.signature
        is_done = Answers(target.answers_folder).has_answered if keep else None
        due = image_batches(data, track, selection, is_done)
        info = RunInfo(parser=parser.signature, track=track, selection=selection, created=now())
        done = replace(info, finished=True, reused_answers=max(0, n_images - _size(due)))
        if due or not _is_scored_as(target, done, teds):
            _begin(target, info, keep_answers=keep)
            _answer(target, parser, track, due)
            Answers(target.answers_folder).keep_only(image_ids(data, track, selection))
            forget_borrowed_words(data, target)
            target.write(done)
            return score_run(data, target, teds)
        target.write(done)
        target.write(replace(target.summary(), info=done))
    return current_summary(dataset, run)


def replaceable(run: Run, track: Track) -> RunInfo | None:
    """What the run was asked before, if it exists. Raises if it may not be predicted into."""
    if not run.exists():
        return None
    info = run.info()
    if info.promoted_from:
        raise HwpgtError(
            f"Run {run.name} is a stored baseline. Predict under another name, and replace the "
            "baseline with `hwpgt gate --promote`."
        )
    if info.track != track:
        raise HwpgtError(
            f"Run {run.name} is on the {info.track} track, and tracks are never mixed. "
            "Choose another name."
        )
    return info


def _is_scored_as(run: Run, info: RunInfo, teds: TedsMode) -> bool:
    if not run.is_scored():
        return False
    summary = run.summary()
    return (
        summary.info.finished
        and summary.info.selection == info.selection
        and summary.teds_mode == teds
    )


def _begin(run: Run, info: RunInfo, *, keep_answers: bool) -> None:
    run.forget_scores()
    if not keep_answers:
        run.forget_answers()
    run.write(info)


def _answer(run: Run, engine: Engine, track: Track, due: Sequence[ImageBatch]) -> None:
    answers = Answers(run.answers_folder)

    def stored() -> Iterator[Answer]:
        for batch in engine.answer(due, track):
            answers.add(batch)
            yield from batch

    for _ in progress(stored(), "predict", _size(due)):
        pass


def _size(batches: Sequence[ImageBatch]) -> int:
    return sum(len(batch.rows) for batch in batches)
