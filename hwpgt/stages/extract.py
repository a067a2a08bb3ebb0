"""Extract entities and links from a run's tables, and score them."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from hwpgt.bros import Extractor
from hwpgt.dataset.runs.extraction_summary import ExtractionSettings
from hwpgt.dataset.runs.extractions import Extracted, ExtractionFolder
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection, WordSource
from hwpgt.dataset.runs.inputs import FILTER_COLUMNS, INPUT_COLUMNS, LAYOUT, input_digest
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import read_shard, shard_paths
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.stages.extracting.readers import locating_parser
from hwpgt.stages.extracting.work import Plan, extract_batch, settings_of
from hwpgt.stages.predicting.batches import BATCH_IMAGES, ImageBatch, image_ids
from hwpgt.stages.progress import progress
from hwpgt.stages.running.runner import Runner
from hwpgt.stages.score import current_summary, rescore_extractions

Work = Callable[[ImageBatch], list[Extracted]]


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

    `extractor` may be a folder that `hwpgt train bros` wrote; None is the shipped model. Words
    from the image are the run's parser's if it locates words, and else the default parser's.
    Scores with the true words are kept apart, in `extractions["truth"]`.
    """
    check_choice("source of words", words, get_args(WordSource))
    data = Dataset.open(dataset)
    target = Run.open(data, run)
    if target.info().promoted_from:
        raise HwpgtError(
            f"Run {target.name} is a stored baseline, which never changes. Extract in the run "
            "that is to replace it."
        )
    current_summary(dataset, run)
    with target.locked():
        selection, folder = target.info().selection, target.extractions(words)
        plan = Plan(
            str(Path(extractor).absolute()) if isinstance(extractor, str | Path) else extractor,
            device,
            words,
            locating_parser(data, target) if words == "image" else None,
            target.answers_folder.absolute(),
            uuid.uuid4().hex,
        )
        settings = _settings(plan, runner)
        folder.begin(settings)
        if due := list(_due_batches(data, selection, words, folder)):
            answers = folder.answers()
            work = partial(extract_batch, plan, settings)
            results = _remotely(work, due, words, runner) if runner else map(work, due)
            for batch in progress(results, "extract", len(due)):
                answers.add(batch)
            folder.answers().keep_only(image_ids(data, "crops", selection))
        return rescore_extractions(data, target)


def _settings(plan: Plan, runner: Runner | None) -> ExtractionSettings:
    [settings] = runner.map(settings_of, [plan]) if runner else [settings_of(plan)]
    if isinstance(settings, DocumentError):
        raise HwpgtError(f"Cannot load the extractor on a worker: {settings.message}.")
    return settings


def _due_batches(
    dataset: Dataset, selection: Selection, words: WordSource, folder: ExtractionFolder
) -> Iterator[ImageBatch]:
    answers = folder.answers()
    columns = (*FILTER_COLUMNS, "table_id", "kind", INPUT_COLUMNS[words])
    for shard in shard_paths(dataset.root.absolute() / "tables"):
        due = [
            index
            for index, row in enumerate(read_shard(shard, columns))
            if selection.holds(row) and row["kind"] != LAYOUT
            if not answers.has_answered(row["table_id"], input_digest(row, words))
        ]
        for start in range(0, len(due), BATCH_IMAGES):
            yield ImageBatch(shard, "table_id", due[start : start + BATCH_IMAGES])


def _remotely(
    work: Work, batches: Sequence[ImageBatch], words: WordSource, runner: Runner
) -> Iterator[list[Extracted]]:
    """If a table kills its process, only that table is a miss."""
    for batch, result in zip(batches, runner.map(work, batches), strict=True):
        if not isinstance(result, DocumentError):
            yield result
        elif len(batch.rows) > 1:
            singles = [batch._replace(rows=[row]) for row in batch.rows]
            yield [each for one in _remotely(work, singles, words, runner) for each in one]
        else:
            rows = batch.columns("table_id", INPUT_COLUMNS[words])
            yield [
                Extracted(r["table_id"], input_digest(r, words), error=result.message) for r in rows
            ]
