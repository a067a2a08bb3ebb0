"""Run a parser over a dataset's images, or take its answers from a file, and score them."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import get_args

from PIL import Image

from hwpgt.dataset.runs.answers import Answer, Answers
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import EVERYTHING, RunInfo, Selection, Track, now
from hwpgt.dataset.runs.inputs import SourceImage, count_images, images
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.metrics.scores import TedsMode
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import BUILT_IN, DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.pages import describe
from hwpgt.stages.predict_ready import ReadyPredictions
from hwpgt.stages.progress import progress
from hwpgt.stages.score import score_run

BATCH_IMAGES = 32
READY_SUFFIXES = (".jsonl", ".json")


def predict(
    dataset: str | Path,
    parser: str | Parser | Callable[[Image.Image], object] | None,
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
        earlier = _replaceable(target, track)
        source = progress(images(data, track, selection), "predict", n_images)
        if predictions is not None:
            ready = ReadyPredictions(Path(predictions), images(data, track, selection))
            info = _begin(target, ready.signature, track, selection, keep_answers=False)
            Answers(target.answers_folder).add(map(ready.answer, source))
            info = replace(info, unknown_ids=ready.unknown_ids)
        else:
            spec = parser or DEFAULT_PARSER
            engine = load_parser(spec, options)
            if reuse is None:
                is_built_in = isinstance(spec, str) and spec in BUILT_IN
                reuse = is_built_in or not (earlier and earlier.finished)
            keep = reuse and earlier is not None and earlier.parser == engine.signature
            info = _begin(target, engine.signature, track, selection, keep_answers=keep)
            info = replace(info, reused_answers=_parse(target, engine, track, source))
        target.write(replace(info, finished=True))
        return score_run(data, target, teds)


def _replaceable(run: Run, track: Track) -> RunInfo | None:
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


def _begin(
    run: Run, signature: str, track: Track, selection: Selection, *, keep_answers: bool
) -> RunInfo:
    run.forget_scores()
    if not keep_answers:
        run.remove(run.answers_folder.name)
    info = RunInfo(parser=signature, track=track, selection=selection, created=now())
    run.write(info)
    return info


def _parse(run: Run, parser: Parser, track: Track, source: Iterable[SourceImage]) -> int:
    """Answer every image that has no answer yet, and say how many had one."""
    answers = Answers(run.answers_folder)
    parse = parser.parse_crops if track == "crops" else parser.parse_pages
    ids: list[str] = []

    def unanswered() -> Iterator[SourceImage]:
        for image in source:
            ids.append(image.id)
            if not _still_holds(answers.get(image.id), image):
                yield image

    n_parsed = 0
    pending = unanswered()
    while batch := list(islice(pending, BATCH_IMAGES)):
        pixels = [Image.open(io.BytesIO(image.data)).convert("RGB") for image in batch]
        results = _answer_each(parse, pixels)
        answers.add(Answer(i.id, i.digest, r) for i, r in zip(batch, results, strict=True))
        n_parsed += len(batch)
    Answers(run.answers_folder).keep_only(ids)
    return len(ids) - n_parsed


def _answer_each(
    parse: Callable[[Sequence[Image.Image]], list[Parsed]], batch: Sequence[Image.Image]
) -> list[Parsed]:
    """If a parser lets a crash escape, only the image that caused it is a miss."""
    try:
        results = parse(batch)
    except HwpgtError:
        raise
    except Exception as error:
        if len(batch) == 1:
            return [Parsed(error=describe(error))]
        return [result for image in batch for result in _answer_each(parse, [image])]
    if len(results) != len(batch):
        raise HwpgtError(f"The parser gave {len(results)} answers for {len(batch)} images.")
    return results


def _still_holds(answer: Answer | None, image: SourceImage) -> bool:
    """A crash or a timeout gave no answer, so it is tried again; nonsense is an answer."""
    if answer is None or answer.image_digest != image.digest:
        return False
    return not answer.parsed.error or answer.parsed.raw is not None
