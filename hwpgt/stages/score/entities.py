"""Pair a run's extractions with the dataset's present entity labels, and sum the scores."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import get_args

from hwpgt import versions
from hwpgt.dataset.runs.extractions import EXTRACTION_PAIRS, ExtractionSettings, ExtractionSummary
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.inputs import EntityTruth, entity_truths
from hwpgt.dataset.runs.pairs import Status
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, Row, open_shard
from hwpgt.dataset.store import Dataset
from hwpgt.entities import Extraction
from hwpgt.execution.progress import progress
from hwpgt.metrics.entities import (
    ENTITY_SIGNATURE,
    EntityScores,
    score_extraction,
    total_entity_scores,
)
from hwpgt.stages.score.tables import ERROR_CHARACTERS, ERRORS_LISTED

Summaries = Mapping[WordSource, ExtractionSummary]
SLICE_AXES = ("origin", "variant", "kind", "split")


def score_extractions(dataset: Dataset, run: Run, earlier: Summaries) -> Summaries:
    """Those of `earlier` that are still current are kept. The caller holds the run's lock."""
    summaries = dict(earlier)
    for words, settings in _extracted(run).items():
        digest = _digest(dataset, run, words)
        if words not in earlier or earlier[words].digest != digest:
            summaries[words] = _score(dataset, run, words, settings, digest)
    return {words: summaries[words] for words in _extracted(run)}


def _extracted(run: Run) -> dict[WordSource, ExtractionSettings]:
    sources = get_args(WordSource)
    return {words: found for words in sources if (found := run.extractions(words).settings())}


def _digest(dataset: Dataset, run: Run, words: WordSource) -> str:
    folder = run.extractions(words)
    made_from = (ENTITY_SIGNATURE, versions.METRICS, folder.settings(), folder.answer_shards())
    digest = hashlib.sha256(repr(made_from).encode())
    for truth in entity_truths(run.scope(dataset, words), words):
        digest.update(repr(truth).encode())
    return digest.hexdigest()[:20]


def _score(
    dataset: Dataset, run: Run, words: WordSource, settings: ExtractionSettings, digest: str
) -> ExtractionSummary:
    folder = run.extractions(words)
    answers, scope = folder.answers(), run.scope(dataset, words)
    every = nothing = total_entity_scores(())
    sliced: dict[str, dict[str, EntityScores]] = {axis: {} for axis in SLICE_AXES}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with open_shard(folder.pairs_file, EXTRACTION_PAIRS, ROWS_PER_LARGE_GROUP) as shard:
        for truth in progress(entity_truths(scope, words), "score"):
            row, scores = pair_extraction(truth, answers.latest(truth.labels.table_id))
            shard.add(row)
            every = total_entity_scores((every, scores))
            for axis, groups in sliced.items():
                value = row[axis] or "unknown"
                groups[value] = total_entity_scores((groups.get(value, nothing), scores))
            for name in ("status", "error", "undecided"):
                counts[name].update([row[name][:ERROR_CHARACTERS]] if row[name] else [])
    return ExtractionSummary(
        settings=settings,
        scores=every,
        statuses=dict(counts["status"]),
        errors=dict(counts["error"].most_common(ERRORS_LISTED)),
        undecided=dict(counts["undecided"].most_common()),
        slices={axis: dict(sorted(groups.items())) for axis, groups in sliced.items()},
        digest=digest,
        trained_tables=scope.count_left_out(),
    )


def pair_extraction(truth: EntityTruth, answer: Row | None) -> tuple[Row, EntityScores]:
    status: Status = "stale" if answer else "unpredicted"
    given: Row = {"prediction": Extraction().to_dict(), "words": [], "error": None}
    if answer and answer["input_digest"] == truth.input_digest:
        given = {name: answer[name] for name in given}
        has_entities = bool(given["prediction"]["entities"])
        status = "predicted" if has_entities else "failed" if given["error"] else "missed"
    prediction = Extraction.from_dict(given["prediction"])
    scores = score_extraction(truth.extraction, prediction, has_grid=truth.has_grid)
    known = {"status": status, "undecided": truth.undecided, "truth": truth.extraction.to_dict()}
    return asdict(truth.labels) | scores.to_dict() | known | given, scores
