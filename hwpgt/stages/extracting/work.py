"""Extraction from one batch of a dataset's tables, in whichever process is given it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hwpgt.bros import Extractor, load_extractor
from hwpgt.bros.words import LooseWords
from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.extraction_summary import ExtractionSettings
from hwpgt.dataset.runs.extractions import Extracted
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import input_digest
from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.faults import stop_on_set_up_fault
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions, load_parser
from hwpgt.parsers.pages import describe
from hwpgt.provenance import TrainingRecord, record_of
from hwpgt.stages.predicting.batches import ImageBatch

NOT_PREDICTED = "the run has no answer for this image: predict again"


@dataclass(frozen=True, slots=True)
class Plan:
    """What a process needs to do any batch."""

    extractor: Extractor | str | None
    """Or the folder of its weights; None is the shipped model."""
    device: str
    words: WordSource
    run_parser: str | None
    """The signature of the run's parser, if its answers hold the words."""
    run_answers: Path
    token: str
    """New for each extraction, so that a process which outlives one loads everything afresh."""


@dataclass(frozen=True, slots=True)
class _Tools:
    extractor: Extractor
    reader: Parser | Answers | None
    settings: ExtractionSettings


def describe_models(plan: Plan) -> tuple[ExtractionSettings, TrainingRecord]:
    """Loads the models, so a fault in their set-up shows at once."""
    tools = _tools(plan)
    return tools.settings, record_of(tools.extractor) | record_of(tools.reader)


def extract_batch(plan: Plan, settings: ExtractionSettings, batch: ImageBatch) -> list[Extracted]:
    tools = _tools(plan)
    if tools.settings != settings:
        raise HwpgtError("The workers' models differ. Give them all the same code and weights.")
    inputs = list(_inputs(tools.reader, batch))
    results = extract_each(tools.extractor, [words for _, _, words, _ in inputs])
    return [
        Extracted(table_id, digest, words.words, prediction, unread or error)
        for (table_id, digest, words, unread), (prediction, error) in zip(
            inputs, results, strict=True
        )
    ]


def extract_each(
    extractor: Extractor, tables: Sequence[LooseWords]
) -> list[tuple[Extraction, str | None]]:
    """With each, the error if the extractor crashed on it. That costs no other table."""
    try:
        found = extractor.extract([table.words for table in tables])
        return [(t.with_superscripts(each), None) for t, each in zip(tables, found, strict=True)]
    except HwpgtError:
        raise
    except Exception as error:
        if len(tables) == 1:
            stop_on_set_up_fault(error)
            return [(Extraction(), describe(error))]
        return [result for table in tables for result in extract_each(extractor, [table])]


def as_extractor(given: Extractor | str | Path | None, device: str) -> Extractor:
    return load_extractor(given, device) if isinstance(given, str | Path | None) else given


_loaded: dict[str, _Tools] = {}


def _tools(plan: Plan) -> _Tools:
    if plan.token not in _loaded:
        _loaded.clear()
        extractor = as_extractor(plan.extractor, plan.device)
        reader: Parser | Answers | None = None
        signature = plan.run_parser
        if plan.run_parser:
            reader = Answers(plan.run_answers)
        elif plan.words == "image":
            reader = load_parser(DEFAULT_PARSER, ParserOptions(device=plan.device))
            signature = reader.signature
        settings = ExtractionSettings(extractor.signature, signature, bool(plan.run_parser))
        _loaded[plan.token] = _Tools(extractor, reader, settings)
    return _loaded[plan.token]


def _inputs(
    reader: Parser | Answers | None, batch: ImageBatch
) -> Iterator[tuple[str, str, LooseWords, str | None]]:
    """Each table's id, digest and words, and why it has no words if reading failed."""
    if reader is None:
        for row in batch.columns("table_id", "n_rows", "n_cols", "cells", "words"):
            yield row["table_id"], input_digest(row, "truth"), LooseWords.true(row), None
        return
    images = batch.read()
    if isinstance(reader, Answers):
        answers = [
            stored.parsed
            if (stored := reader.get(image.id)) and stored.image_digest == image.digest
            else Parsed(error=NOT_PREDICTED)
            for image in images
        ]
    else:
        answers = reader.parse_crops([image.pixels() for image in images])
    for image, parsed in zip(images, answers, strict=True):
        yield image.id, image.digest, LooseWords.read(parsed), parsed.error
