"""Pair a run's extractions with the dataset's present entity labels, and sum the scores."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import NamedTuple, get_args

import pyarrow as pa

from hwpgt import versions
from hwpgt.dataset.inventory import file_sha256
from hwpgt.dataset.runs.answers import AnswerKey
from hwpgt.dataset.runs.digests import Digests
from hwpgt.dataset.runs.extractions import (
    EXTRACTION_PAIRS,
    ExtractionFolder,
    ExtractionSettings,
    ExtractionSummary,
)
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.runs.pairs import PAIR_DIGEST, Status
from hwpgt.dataset.runs.summary import ERROR_CHARACTERS, ERRORS_LISTED
from hwpgt.dataset.runs.truth import EntityKey, entity_keys
from hwpgt.dataset.shards import ROWS_PER_LARGE_GROUP, Row, open_shard
from hwpgt.dataset.store import Dataset, stable_id, stable_id_of
from hwpgt.entities import Extraction
from hwpgt.execution.pool import Runner
from hwpgt.metrics.entities import ENTITY_COUNTS, ENTITY_SIGNATURE, EntityScores, score_extraction
from hwpgt.stages.score.reuse import EarlierPairs, score_in_jobs, windows

Summaries = Mapping[WordSource, ExtractionSummary]
SLICE_AXES = ("origin", "variant", "kind", "split")
_COUNTED = ("status", "error", "undecided")
_SETTINGS = (ENTITY_SIGNATURE, versions.METRICS)


class EntityCase(NamedTuple):
    """A table's entity labels, and the extractor's answer for it."""

    truth: EntityKey
    key: AnswerKey | None

    @property
    def is_answered(self) -> bool:
        # An older answer from the true words has only the digest's first part.
        whole = self.truth.input_digest
        return self.key is not None and self.key.input_digest in (whole, whole.partition(":")[0])

    @property
    def digest(self) -> str:
        return stable_id(*_SETTINGS, self.truth, self.key and self.key.digest, self.is_answered)


def score_extractions(
    dataset: Dataset, run: Run, earlier: Summaries, runner: Runner | None, *, reuse: bool = True
) -> Summaries:
    """Those of `earlier` that are still current are kept. The caller holds the run's lock."""
    summaries = dict(earlier)
    for words, settings in _extracted(run).items():
        Digests(dataset.root).prepare("tables", ["entities_digest"], runner)
        inputs = _inputs_digest(dataset, run, words)
        if words not in earlier or earlier[words].digest != _digest(inputs, run.extractions(words)):
            summaries[words] = _score(dataset, run, words, settings, inputs, runner, reuse)
    return {words: summaries[words] for words in _extracted(run)}


def _extracted(run: Run) -> dict[WordSource, ExtractionSettings]:
    sources = get_args(WordSource)
    return {words: found for words in sources if (found := run.extractions(words).settings())}


def _inputs_digest(dataset: Dataset, run: Run, words: WordSource) -> str:
    folder = run.extractions(words)
    made_from = (*_SETTINGS, folder.settings(), folder.answer_shards())
    return stable_id_of(chain(made_from, entity_keys(run.scope(dataset, words), words)))


def _digest(inputs_digest: str, folder: ExtractionFolder) -> str:
    """It ties a summary to its pairs too, which the gate and the report read."""
    return stable_id(inputs_digest, folder.pairs_file.exists() and file_sha256(folder.pairs_file))


def _score(
    dataset: Dataset,
    run: Run,
    words: WordSource,
    settings: ExtractionSettings,
    inputs_digest: str,
    runner: Runner | None,
    reuse: bool,
) -> ExtractionSummary:
    folder = run.extractions(words)
    answers, scope = folder.answers(), run.scope(dataset, words)
    keys = answers.answer_keys()
    old = EarlierPairs(folder.pairs_file if reuse else None, EXTRACTION_PAIRS)
    sums: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with open_shard(folder.pairs_file, EXTRACTION_PAIRS, ROWS_PER_LARGE_GROUP) as shard:
        for truths in windows(entity_keys(scope, words)):
            window = [EntityCase(truth, keys.get(truth.labels.table_id)) for truth in truths]
            digests = [case.digest for case in window]
            due = [
                (case, answers.latest(case.truth.labels.table_id))
                for case, own in zip(window, digests, strict=True)
                if own not in old
            ]
            pairs = old.merged(digests, score_in_jobs(runner, _score_cases, due))
            shard.add_table(pairs)
            for row in pairs.select([*SLICE_AXES, *_COUNTED, *ENTITY_COUNTS]).to_pylist():
                values = tuple(row[axis] or "unknown" for axis in SLICE_AXES)
                sums[values].update({name: row[name] for name in ENTITY_COUNTS})
                for name in _COUNTED:
                    counts[name].update([row[name][:ERROR_CHARACTERS]] if row[name] else [])
    return ExtractionSummary(
        settings=settings,
        scores=_total(list(sums.values())),
        statuses=dict(counts["status"]),
        errors=dict(counts["error"].most_common(ERRORS_LISTED)),
        undecided=dict(counts["undecided"].most_common()),
        slices={
            axis: {
                value: _total([each for values, each in sums.items() if values[n] == value])
                for value in sorted({values[n] for values in sums})
            }
            for n, axis in enumerate(SLICE_AXES)
        },
        digest=_digest(inputs_digest, folder),
        trained_tables=scope.count_left_out(),
    )


def _total(sums: Sequence[Counter[str]]) -> EntityScores:
    return EntityScores.from_dict(sum(sums, Counter()))


def _score_cases(cases: Sequence[tuple[EntityCase, Row | None]]) -> pa.Table:
    return pa.Table.from_pylist([pair_extraction(*case) for case in cases], EXTRACTION_PAIRS)


def pair_extraction(case: EntityCase, answer: Row | None) -> Row:
    """Return the row of the extraction's `pairs/`, given the stored answer that the case names."""
    status: Status = "stale" if case.key else "unpredicted"
    given: Row = {"prediction": Extraction().to_dict(), "words": [], "error": None}
    if answer and case.is_answered:
        given = {name: answer[name] for name in given}
        has_entities = bool(given["prediction"]["entities"])
        status = "predicted" if has_entities else "failed" if given["error"] else "missed"
    truth, prediction = case.truth.read(), Extraction.from_dict(given["prediction"])
    scores = score_extraction(truth.extraction, prediction, has_grid=truth.has_grid)
    known = {"status": status, "undecided": truth.undecided, "truth": truth.extraction.to_dict()}
    return asdict(case.truth.labels) | scores.to_dict() | known | given | {PAIR_DIGEST: case.digest}
