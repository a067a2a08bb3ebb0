"""Extract entities and links from a run's tables, and score them."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from hwpgt.bros import Extractor
from hwpgt.dataset.runs.extraction_summary import ExtractionSettings
from hwpgt.dataset.runs.extractions import Extracted, ExtractionFolder
from hwpgt.dataset.runs.folder import Run, write_training_record
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import INPUT_COLUMNS, LAYOUT, SCOPE_COLUMNS, Scope, input_digest
from hwpgt.dataset.runs.kept_truth import DEPARTED_ID
from hwpgt.dataset.runs.summary import Summary
from hwpgt.dataset.shards import Row, shard_paths
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.provenance import TrainingRecord
from hwpgt.stages.extracting.readers import locating_parser
from hwpgt.stages.extracting.work import Plan, describe_models, extract_batch
from hwpgt.stages.predicting.batches import ImageBatch, batches_of
from hwpgt.stages.predicting.departed import NONE_DEPARTED, Departed, departed_images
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
    with target.locked():
        current_summary(data, target)
        folder = target.extractions(words)
        plan = Plan(
            str(Path(extractor).absolute()) if isinstance(extractor, str | Path) else extractor,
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
            work = partial(extract_batch, plan, settings)
            results = _remotely(work, due, words, runner) if runner else map(work, due)
            for batch in progress(results, "extract", len(due)):
                answers.add(batch)
            folder.answers().keep_only([*scope.image_ids("crops"), *sorted(departed.ids)])
        return rescore_extractions(data, target)


def _load(plan: Plan, runner: Runner | None) -> tuple[ExtractionSettings, TrainingRecord]:
    [models] = runner.map(describe_models, [plan]) if runner else [describe_models(plan)]
    if isinstance(models, DocumentError):
        raise HwpgtError(f"Cannot load the extractor on a worker: {models.message}.")
    return models


def _due_batches(
    dataset: Dataset, scope: Scope, departed: Departed, words: WordSource, folder: ExtractionFolder
) -> list[ImageBatch]:
    answers = folder.answers()

    def due(
        shards: Sequence[Path], id_column: str, is_wanted: Callable[[Row], bool]
    ) -> list[ImageBatch]:
        def is_due(row: Row) -> bool:
            if row["kind"] == LAYOUT or not is_wanted(row):
                return False
            return not answers.has_answered(row[id_column], input_digest(row, words))

        return batches_of(shards, id_column, (*SCOPE_COLUMNS, "kind", INPUT_COLUMNS[words]), is_due)

    live = due(shard_paths(dataset.root / "tables"), "table_id", scope.holds)
    return live + due(departed.shards, DEPARTED_ID, lambda row: row[DEPARTED_ID] in departed.ids)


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
            [row] = batch.columns(batch.id_column, INPUT_COLUMNS[words])
            yield [Extracted(row[batch.id_column], input_digest(row, words), error=result.message)]
