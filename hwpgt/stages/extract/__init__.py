"""`hwpgt extract` on a dataset: extract entities and links from a run's tables, and score them.

`images` does the same for loose images and PDFs, and gives records.
"""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeGuard, get_args

from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.baselines import NONE_DEPARTED, Departed, departed_images, due_batches
from hwpgt.dataset.runs.extractions import Extracted, ExtractionFolder, ExtractionSettings
from hwpgt.dataset.runs.folder import Run, write_training_record
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import (
    INPUT_COLUMNS,
    ImageBatch,
    Scope,
    SourceImage,
    input_digest,
)
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.execution.pool import Runner
from hwpgt.execution.progress import progress
from hwpgt.extraction.baseline import RulesExtractor
from hwpgt.extraction.bros import Extractor, load_extractor
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.provenance import TrainingRecord, record_of
from hwpgt.stages.extract.crops import Crop, extract_each
from hwpgt.stages.predict import locating_parser
from hwpgt.stages.predict.engines import map_images
from hwpgt.stages.score import current_summary, rescore_extractions
from hwpgt.table import UNSCORED_KINDS

NOT_PREDICTED = "the run has no answer for this image: predict again"
RULES, SHIPPED = NAMES = ("rules", "bros")
"""These stand for the built-in extractors wherever a folder of weights may be given."""


@dataclass(frozen=True, slots=True)
class _Plan:
    """What a process needs to do any batch."""

    extractor: Extractor | str | Path | None
    """This may also be one of NAMES, or the folder of its weights. None is the shipped model."""
    device: str
    words: WordSource
    run_parser: str | None
    """The signature of the run's parser, if its answers have the boxes of words or cells."""
    run_answers: Path
    token: str
    """This is new for each extraction, so that a process that outlives one loads afresh."""


@dataclass(frozen=True, slots=True)
class _Models:
    extractor: Extractor
    word_source: Parser | Answers | None
    settings: ExtractionSettings


def extract(
    dataset: str | Path,
    run: str,
    *,
    words: WordSource = "image",
    extractor: Extractor | str | Path | None = None,
    device: str = "auto",
    runner: Runner | None = None,
) -> Summary:
    """Add extractions to a run. A table is done again only if its input or the model has changed.

    `extractor` may be "rules", or a folder that `hwpgt train bros` wrote; None is the shipped
    model. From the image, it is given the run's parser's cells or words if that locates either, and
    else the default parser's. Scores with the true ones are kept apart, in `extractions["truth"]`.
    """
    check_choice("source of words", words, get_args(WordSource))
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    if target.info().promoted_from:
        raise HwpgtError(
            f"Run {target.name} is a stored baseline, which never changes. Extract in the run "
            "that is to replace it."
        )
    with target.locked():
        current_summary(data, target)
        folder = target.extractions(words)
        plan = _Plan(
            Path(extractor).absolute() if _is_folder(extractor) else extractor,
            device,
            words,
            locating_parser(data, target) if words == "image" else None,
            target.answers_folder.absolute(),
            uuid.uuid4().hex,
        )
        settings, trained_on = _load(plan, runner)
        folder.begin(settings)
        write_training_record(folder.training_file, trained_on)
        scope = target.scope(data, words)
        # The gate judges only a run's own extractions, so only those need a baseline's images.
        departed = departed_images(data, scope, "crops") if plan.run_parser else NONE_DEPARTED
        if due := _due_batches(data, scope, departed, words, folder):
            answers = folder.answers()
            work = partial(_extract_batch, plan, settings)
            crashed = partial(_crashed, words)
            results = map_images(runner, work, due, crashed) if runner else map(work, due)
            for batch in progress(results, "extract", len(due)):
                answers.add(batch)
            folder.answers().keep_only([*scope.image_ids("crops"), *sorted(departed.ids)])
        return rescore_extractions(data, target)


def _is_folder(extractor: object) -> TypeGuard[str | Path]:
    return isinstance(extractor, str | Path) and extractor not in NAMES


def _load(plan: _Plan, runner: Runner | None) -> tuple[ExtractionSettings, TrainingRecord]:
    [models] = runner.map(_describe_models, [plan]) if runner else [_describe_models(plan)]
    if isinstance(models, DocumentError):
        raise HwpgtError(f"Cannot load the extractor on a worker: {models.message}.")
    return models


def _due_batches(
    dataset: Dataset, scope: Scope, departed: Departed, words: WordSource, folder: ExtractionFolder
) -> list[ImageBatch]:
    answers = folder.answers()

    def is_due(row: Row, id_column: str) -> bool:
        if row["kind"] in UNSCORED_KINDS:
            return False
        return not answers.has_answered(row[id_column], input_digest(row, words))

    return due_batches(dataset, scope, departed, "crops", ("kind", INPUT_COLUMNS[words]), is_due)


def _crashed(words: WordSource, single: ImageBatch, reason: str) -> Extracted:
    [row] = single.columns(single.id_column, INPUT_COLUMNS[words])
    return Extracted(row[single.id_column], input_digest(row, words), error=reason)


# The work on one batch, in whichever process is given it


def _describe_models(plan: _Plan) -> tuple[ExtractionSettings, TrainingRecord]:
    """Load the models, so a fault in their set-up shows at once."""
    models = _models(plan)
    return models.settings, record_of(models.extractor) | record_of(models.word_source)


def _extract_batch(plan: _Plan, settings: ExtractionSettings, batch: ImageBatch) -> list[Extracted]:
    models = _models(plan)
    if models.settings != settings:
        raise HwpgtError("The workers' models differ. Give them all the same code and weights.")
    inputs = list(_inputs(models.word_source, batch))
    results = extract_each(models.extractor, [crop for _, _, crop in inputs])
    return [
        Extracted(table_id, digest, words, found, crop.parsed.error or error)
        for (table_id, digest, crop), (words, found, error) in zip(inputs, results, strict=True)
    ]


def as_extractor(given: Extractor | str | Path | None, device: str) -> Extractor:
    if given == RULES:
        return RulesExtractor()
    if isinstance(given, str | Path | None):
        return load_extractor(None if given == SHIPPED else given, device)
    return given


def check_extractor(weights: str | Path) -> None:
    """Raise HwpgtError if these weights cannot be loaded."""
    as_extractor(weights, "cpu")


_loaded: dict[str, _Models] = {}


def _models(plan: _Plan) -> _Models:
    if plan.token not in _loaded:
        _loaded.clear()
        extractor = as_extractor(plan.extractor, plan.device)
        word_source: Parser | Answers | None = None
        signature = plan.run_parser
        if plan.run_parser:
            word_source = Answers(plan.run_answers)
        elif plan.words == "image":
            word_source = load_parser(DEFAULT_PARSER, ParserOptions(device=plan.device))
            signature = word_source.signature
        settings = ExtractionSettings(extractor.signature, signature, bool(plan.run_parser))
        _loaded[plan.token] = _Models(extractor, word_source, settings)
    return _loaded[plan.token]


def _inputs(
    word_source: Parser | Answers | None, batch: ImageBatch
) -> Iterator[tuple[str, str, Crop]]:
    """Yield each table's id, the digest of its input, and what was read in it."""
    if word_source is None:
        for row in batch.columns("table_id", "n_rows", "n_cols", "cells", "words", "image"):
            crop = Crop.true(row, SourceImage.of(row, "table_id").pixels)
            yield row["table_id"], input_digest(row, "truth"), crop
        return
    images = batch.read()
    if isinstance(word_source, Answers):
        answers = [
            stored.parsed
            if (stored := word_source.get(image.id)) and stored.image_digest == image.digest
            else Parsed(error=NOT_PREDICTED)
            for image in images
        ]
    else:
        answers = word_source.parse_crops([image.pixels() for image in images])
    for image, parsed in zip(images, answers, strict=True):
        yield image.id, image.digest, Crop.read(parsed, image.pixels)
