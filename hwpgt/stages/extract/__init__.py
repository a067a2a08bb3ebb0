"""`hwpgt extract` on a dataset: extract entities and links from a run's tables, and score them.

`images` does the same for loose images and PDFs, and gives records.
"""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeGuard, get_args

from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.baselines import NONE_DEPARTED, Departed, departed_images, due_batches
from hwpgt.dataset.runs.digests import DIGESTS
from hwpgt.dataset.runs.extractions import Extracted, ExtractionFolder, ExtractionSettings
from hwpgt.dataset.runs.folder import Run, write_training_record
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import INPUT_DIGESTS, ImageBatch, SourceImage, input_digest
from hwpgt.dataset.runs.scope import Scope
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.execution.cards import check_device, overlapped
from hwpgt.execution.isolation import loading
from hwpgt.execution.pool import InProcess, Runner, StagePool, runner_for, stage_runner
from hwpgt.execution.progress import progress
from hwpgt.extraction.baseline import RulesExtractor
from hwpgt.extraction.bros import Extractor, load_extractor
from hwpgt.extraction.bros.weights_file import identify
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.neural.weights_file import identify as identify_parser
from hwpgt.provenance import Identity, TrainingRecord
from hwpgt.stages.extract.crops import Crop, extract_each
from hwpgt.stages.predict import locating_parser
from hwpgt.stages.predict.engines import (
    PIECE_IMAGES,
    count_rows,
    load_on,
    map_images,
    with_fine_tail,
)
from hwpgt.stages.score import current_summary, rescore_extractions
from hwpgt.table import UNSCORED_KINDS

NOT_PREDICTED = "the run has no answer for this image: predict again"
RULES, SHIPPED = NAMES = ("rules", "bros")
"""These stand for the built-in extractors wherever a folder of weights may be given."""
# About what one table takes, and what it takes if it must be parsed first.
_CPU_S, _PARSING_CPU_S = 0.015, 0.08
_PIECE_TABLES = PIECE_IMAGES["crops"]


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

    @property
    def parses(self) -> bool:
        """Whether the default parser must read the images."""
        return self.words == "image" and not self.run_parser

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.extractor, str | Path | None)


_Description = tuple[ExtractionSettings, TrainingRecord]


@dataclass(frozen=True, slots=True)
class _Models:
    extractor: Extractor
    word_source: Parser | Answers | None
    description: _Description


def extract(
    dataset: str | Path,
    run: str,
    *,
    words: WordSource = "image",
    extractor: Extractor | str | Path | None = None,
    device: str = "auto",
    workers: int | None = None,
    runner: Runner | None = None,
) -> Summary:
    """Add extractions to a run. A table is done again only if its input or the model has changed.

    `extractor` may be "rules", or a folder that `hwpgt train bros` wrote; None is the shipped
    model. From the image, it is given the run's parser's cells or words if that locates either, and
    else the default parser's. Scores with the true ones are kept apart, in `extractions["truth"]`.
    The work goes to `runner`, or else to `workers` processes, by default one a core.
    """
    check_choice("source of words", words, get_args(WordSource))
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    if target.info().promoted_from:
        raise HwpgtError(
            f"Run {target.name} is a stored baseline, which never changes. Extract in the run "
            "that is to replace it."
        )
    with target.locked(), stage_runner(runner, workers) as runner:
        n_tables = current_summary(data, target, runner=runner).totals.tables
        folder = target.extractions(words)
        plan = _Plan(
            Path(extractor).absolute() if _is_folder(extractor) else extractor,
            device,
            words,
            locating_parser(data, target) if words == "image" else None,
            target.answers_folder.absolute(),
            uuid.uuid4().hex,
        )
        known = _read_description(plan) if isinstance(runner, StagePool) else None
        # Earlier extractions must not be given up for weights that then fail to load.
        if not known or folder.settings() not in (None, known[0]):
            known = _load(plan, _runner_for(plan, runner, n_tables))
        settings, trained_on = known
        folder.begin(settings)
        write_training_record(folder.training_file, trained_on)
        scope = target.scope(data, words)
        # The gate judges only a run's own extractions, so only those need a baseline's images.
        departed = departed_images(data, scope, "crops") if plan.run_parser else NONE_DEPARTED
        if due := _due_batches(data, scope, departed, words, folder):
            answers = folder.answers()

            def stored() -> Iterator[Extracted]:
                for batch in _extracted(plan, settings, due, runner):
                    answers.add(batch)
                    yield from batch

            for _ in progress(stored(), "extract", count_rows(due)):
                pass
            folder.answers().keep_only([*scope.image_ids("crops"), *sorted(departed.ids)])
        return rescore_extractions(data, target, runner)


def _is_folder(extractor: object) -> TypeGuard[str | Path]:
    return isinstance(extractor, str | Path) and extractor not in NAMES


def _read_description(plan: _Plan) -> _Description:
    """Tell from the weights files what loading the models would."""
    if plan.is_built_in:
        check_device(plan.device)
    parser = identify_parser(DEFAULT_OPTIONS) if plan.parses else None
    return _description(plan, _identify_extractor(plan.extractor), parser)


def _description(plan: _Plan, extractor: Identity, parser: Identity | None) -> _Description:
    words, learnt = parser or (plan.run_parser, TrainingRecord())
    settings = ExtractionSettings(extractor.signature, words, bool(plan.run_parser))
    return settings, extractor.trained_on | learnt


def _load(plan: _Plan, runner: Runner, n_workers: int = 1) -> _Description:
    return load_on(runner, _describe_models, [plan] * n_workers, "the extractor")


def _runner_for(plan: _Plan, runner: Runner, n_tables: int) -> Runner:
    """A user's own extractor is not copied to this host's workers."""
    if isinstance(runner, StagePool) and not plan.is_built_in:
        return InProcess()
    return runner_for(runner, n_tables * (_PARSING_CPU_S if plan.parses else _CPU_S))


def _extracted(
    plan: _Plan, settings: ExtractionSettings, due: list[ImageBatch], runner: Runner
) -> Iterator[list[Extracted]]:
    work = partial(_extract_batch, plan, settings)
    runner = _runner_for(plan, runner, count_rows(due))
    if isinstance(runner, InProcess):
        return map(work, due)
    if isinstance(runner, StagePool):
        due = with_fine_tail(due, runner, plan.device, _PIECE_TABLES)
        _load(plan, runner, min(len(due), runner.size))
    return map_images(runner, work, due, partial(_crashed, plan.words))


def _due_batches(
    dataset: Dataset, scope: Scope, departed: Departed, words: WordSource, folder: ExtractionFolder
) -> list[ImageBatch]:
    keys, given = folder.answers().answer_keys(), INPUT_DIGESTS[words]

    def is_due(row: Row, id_column: str) -> bool:
        if row["kind"] in UNSCORED_KINDS:
            return False
        return not ((key := keys.get(row[id_column])) and key.settles(row[given]))

    return due_batches(dataset, scope, departed, "crops", ("kind", given), is_due)


def _crashed(words: WordSource, single: ImageBatch, reason: str) -> Extracted:
    [row] = single.columns(single.id_column, *DIGESTS[INPUT_DIGESTS[words]].columns)
    return Extracted(row[single.id_column], input_digest(row, words), error=reason)


# The work on one batch, in whichever process is given it


def _describe_models(plan: _Plan) -> _Description:
    """Load the models, so a fault in their set-up shows at once."""
    return _models(plan).description


def _extract_batch(plan: _Plan, settings: ExtractionSettings, batch: ImageBatch) -> list[Extracted]:
    models = _models(plan)
    if models.description[0] != settings:
        raise HwpgtError("The workers' models differ. Give them all the same code and weights.")
    inputs = list(_inputs(models.word_source, batch))
    extract_crops, crops = partial(extract_each, models.extractor), [crop for *_, crop in inputs]
    results = overlapped(extract_crops, crops, _PIECE_TABLES if plan.is_built_in else len(crops))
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
    """Raise HwpgtError unless these are an extractor's weights."""
    _identify_extractor(weights)


def _identify_extractor(given: Extractor | str | Path | None) -> Identity:
    if isinstance(given, str | Path | None) and given != RULES:
        return identify(None if given == SHIPPED else given)
    return Identity.of(as_extractor(given, "cpu"))


_loaded: dict[str, _Models] = {}


def _models(plan: _Plan) -> _Models:
    if plan.token not in _loaded:
        _loaded.clear()
        with loading("the extractor"):
            extractor = as_extractor(plan.extractor, plan.device)
            options = ParserOptions(device=plan.device)
            parser = load_parser(DEFAULT_PARSER, options) if plan.parses else None
        description = _description(
            plan, Identity.of(extractor), Identity.of(parser) if parser else None
        )
        word_source = Answers(plan.run_answers) if plan.run_parser else parser
        _loaded[plan.token] = _Models(extractor, word_source, description)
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
        answers = overlapped(partial(_parse, word_source), images, _PIECE_TABLES)
    for image, parsed in zip(images, answers, strict=True):
        yield image.id, image.digest, Crop(parsed, image.pixels)


def _parse(parser: Parser, images: Sequence[SourceImage]) -> list[Parsed]:
    return parser.parse_crops([image.pixels() for image in images])
